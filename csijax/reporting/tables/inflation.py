"""One recipe under several splits: one row for each, and its gain over the last."""

from collections.abc import Sequence
from operator import itemgetter

from csijax.datasets.names import grouped
from csijax.reporting.tables.formats import Table
from csijax.reporting.tables.sweep import Record, legend, marked_title, remarks, score_text


def inflation_tables(records: Sequence[Record], title: str, notes: Sequence[str]) -> list[Table]:
    """`records` hold each split per example and then per recording. The last split is honest."""
    by_split = grouped(records, itemgetter("split"))
    is_cut = any(example["count"] != whole["count"] for example, whole in by_split.values())
    units = ["Per example", "Per recording"] if is_cut else ["Per recording"]
    honest_split, honest = list(by_split.items())[-1]
    rows = []
    for split, pair in by_split.items():
        row = [split]
        for record, reference in list(zip(pair, honest, strict=True))[-len(units) :]:
            row += [score_text(record), _gain(record, reference)]
        shared = pair[0]["people_on_both_sides"]
        rows.append([*row, "" if shared is None else str(shared)])
    header = ["Split", *(text for unit in units for text in (unit, "Inflation")), "People shared"]
    explained = [
        f"Percent, {records[0]['protocol']}. Inflation is the gain in points over the split by "
        f"{honest_split}."
    ]
    if is_cut:
        explained.append("An example is one window or image of a recording.")
    elif honest[0]["count"]:
        explained.append("This recipe makes one example of a recording, so no window can leak.")
    said = [*explained, *legend(records), *remarks(records), *notes]
    return [Table(header, rows, marked_title(title, records), said)]


def _gain(record: Record, reference: Record) -> str:
    if record is reference or None in (record["score"], reference["score"]):
        return ""
    # Of the figures as shown, so that the columns add up.
    return f"{round(record['score'], 1) - round(reference['score'], 1):+.1f}"
