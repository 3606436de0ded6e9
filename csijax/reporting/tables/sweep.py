"""A sweep's records as tables: one row for each recipe, one column for each split."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from csijax.datasets.names import grouped
from csijax.reporting.statements import SIMULATED
from csijax.reporting.tables.formats import Table

Record = Mapping[str, Any]

_LEAKY = "†"


def grid_tables(records: Sequence[Record], title: str, notes: Sequence[str]) -> list[Table]:
    """Builds a table for each section. `notes` follow the last."""
    sections = grouped(records, itemgetter("section"))
    last = list(sections)[-1]
    return [
        _table(cells, ": ".join(filter(None, (title, name))), notes if name == last else ())
        for name, cells in sections.items()
    ]


def score_text(record: Record) -> str:
    """Gives the score with its spread and its mark if leaky, or else why there is none."""
    if record["score"] is None:
        return record["status"]
    spread = "" if record["spread"] is None else f" ± {record['spread']:.1f}"
    return f"{record['score']:.1f}{spread}{_LEAKY if record['leaky'] else ''}"


def marked_title(title: str, records: Sequence[Record]) -> str:
    is_simulated = any(record["simulated"] for record in records)
    return f"{title} (SIMULATED data)".strip() if is_simulated else title


def legend(records: Sequence[Record]) -> list[str]:
    """Explains what the marks mean, and what the scores rest on."""
    notes = []
    if any(record["leaky"] for record in records):
        notes.append(
            f"{_LEAKY} LEAKY: the same people or sessions were in both training and test, so the "
            "score does not hold for new ones."
        )
    if over := _distinct(records, "spread_over"):
        what = over[0] if len(over) == 1 else "seeds, or over folds where one seed has run"
        notes.append(f"± is the standard deviation over {what}.")
    if left_out := _distinct(records, "left_out"):
        notes.append(
            f"Test recordings that copy a training recording are not scored: up to {max(left_out)} "
            "in a run."
        )
    if chance := _distinct(records, "chance"):
        notes.append(f"Chance is {chance[0]:.1f}.")
    if any(record["simulated"] for record in records):
        notes.append(SIMULATED)
    return notes


def remarks(records: Sequence[Record]) -> list[str]:
    """Lists the cells' changes and notes. A remark names its columns unless it holds for all."""
    ours = [record for record in records if record["split"]]
    found = _distinct(records, "changes")
    for key in ("remarks", "reason"):
        for text, cells in grouped(ours, itemgetter(key)).items():
            where = "" if len(cells) == len(ours) else f"{', '.join(_distinct(cells, 'column'))}: "
            found += [where + text] if text else []
    return found + _distinct(records, "note")


def _table(records: Sequence[Record], title: str, notes: Sequence[str]) -> Table:
    rows = grouped(records, itemgetter("row"))
    columns = [("Recipe", "l", list(rows))]
    explained = []
    for heading, cells in grouped(records, itemgetter("column")).items():
        published = [_published_text(record["published"]) for record in cells]
        if cells[0]["split"] is None:
            columns.append((heading, "r", published))
            explained += [f"{heading}: published figures."] if any(published) else []
            continue
        columns += [(heading, "r", list(map(score_text, cells))), ("published", "r", published)]
        explained.append(_explanation(heading, cells))
    columns.append(("ms/step", "r", list(map(_speed, rows.values()))))
    columns.append(
        ("Changes and notes", "p", ["; ".join(remarks(cells)) for cells in rows.values()])
    )
    header, align, texts = zip(*(column for column in columns if any(column[2])), strict=True)
    if "ms/step" in header:
        explained.append(
            f"ms/step: one training step on {'; '.join(_distinct(records, 'device'))}."
        )
    return Table(
        header,
        list(zip(*texts, strict=True)),
        marked_title(title, records),
        [*explained, *legend(records), *notes],
        "".join(align),
    )


def _explanation(heading: str, column: Sequence[Record]) -> str:
    first = column[0]
    unit = "".join(f" per {unit}" for unit in _distinct(column, "unit"))
    metric = first["metric"].replace("_", " ").replace("f1", "F1")
    seeds = max(record["seeds"] or 0 for record in column)
    return (
        f"{heading}: {metric}{unit} in percent, split by {first['split']}, "
        f"{first['protocol']}{f', mean of {seeds} seeds' if seeds > 1 else ''}."
    )


def _published_text(figure: float | str | None) -> str:
    return "" if figure is None else str(figure)


def _speed(row: Sequence[Record]) -> str:
    speeds = _distinct(row, "ms_per_step")
    if not speeds:
        return ""
    median = statistics.median(speeds)
    return f"{median:.{int(median < 100)}f}"


def _distinct(records: Iterable[Record], key: str) -> list[Any]:
    return [value for value in grouped(records, itemgetter(key)) if value]
