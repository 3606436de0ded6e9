"""A run's results as tables and plain text. No score appears without its split."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from csijax.reporting import statements
from csijax.reporting.statements import in_order, percent, span
from csijax.reporting.tables import Table
from csijax.reporting.text_table import text_table
from csijax.scoring.metrics import METRICS, Scores
from csijax.scoring.summary import Summary


def describe_run(summary: Summary) -> str:
    """The scores per class, per person and overall, in percent, and then what they rest on."""
    blocks = [as_text(table(summary)) for table in (class_table, person_table, overall_table)]
    if summary.calibrated:
        table = calibrated_table(summary)
        blocks.append(f"{table.title}\n{as_text(table)}")
    if summary.confidence:
        blocks.append(statements.confidence_words(summary.confidence))
    lines = [
        headline(summary),
        statements.interval_words(summary),
        *statements.cautions(summary),
    ]
    return "\n\n".join([*blocks, "\n".join(lines)])


def headline(summary: Summary) -> str:
    """The score and its split in one line."""
    return (
        f"Macro F1 {percent(summary.macro_f1)} per {summary.unit} "
        f"(chance {percent(summary.chance)}), {statements.split_words(summary)}: "
        f"{statements.verdict(summary)}."
    )


def table_records(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    """The run's tables as records of unrounded numbers, which `pandas.DataFrame` takes."""
    units = {"recording": summary.per_recording, "example": summary.per_example}
    classes = summary.confusion.classes
    tables = {
        "overall": _records("unit", {summary.unit: units[summary.unit], **units}),
        "per_person": _records("person", in_order(summary.per_person)),
        "per_group": _records(summary.group, in_order(summary.per_group)),
        "per_class": _records("class", in_order(summary.per_class)),
        "per_seed": _records("seed", summary.per_seed),
        "folds": [
            {key: value for key, value in dataclasses.asdict(fold).items() if key != "history"}
            for fold in summary.folds
        ],
        "confusion": [
            {"true": true, "predicted": predicted, "count": count}
            for true, row in zip(classes, summary.confusion.counts, strict=True)
            for predicted, count in zip(classes, row, strict=True)
        ],
        "calibrated": _records("per_class", summary.calibrated),
    }
    return {name: records for name, records in tables.items() if records}


def _records(key: str, by_name: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{key: name, **dataclasses.asdict(scores)} for name, scores in by_name.items()]


def side_by_side(runs: Sequence[Summary]) -> str:
    """One row for each run."""
    rows = [["split", *METRICS.values()]] + [[run.split, *_percents(run)] for run in runs]
    lines = [f"{run.split}: {statements.verdict(run)}." for run in runs]
    if any(run.simulated for run in runs):
        lines.append(statements.SIMULATED)
    return text_table(rows) + "\n\n" + "\n".join(lines)


def as_text(table: Table) -> str:
    return text_table([table.header, *table.rows])


def overall_table(summary: Summary) -> Table:
    unit, interval = summary.unit, summary.interval
    rows = [_row(f"per {unit}", summary)]
    if interval.macro_f1:
        rows.append(
            [f"{interval.level:.0%} interval", *(span(interval.metric(s)) for s in METRICS), ""]
        )
    other = "recording" if unit == "example" else "example"
    if getattr(summary, f"per_{other}").count != summary.count:
        rows.append(_row(f"per {other}", getattr(summary, f"per_{other}")))
    title = "Scores in percent, pooled over all test people. Precision and recall are macro means."
    return Table(["overall", *METRICS.values(), "count"], rows, title)


def person_table(summary: Summary) -> Table:
    rows = [_row(name, own) for name, own in in_order(summary.per_person).items()]
    header = ["person", *METRICS.values(), "count"]
    return Table(header, rows, f"Scores of each test person per {summary.unit}, in percent.")


def class_table(summary: Summary) -> Table:
    rows = [
        [name, *_percents(own, ("f1", "precision", "recall")), str(own.count)]
        for name, own in in_order(summary.per_class).items()
    ]
    header = ["class", "F1", "precision", "recall", "count"]
    return Table(header, rows, f"Scores of each class per {summary.unit}, in percent.")


def calibrated_table(summary: Summary) -> Table:
    rows = [
        [
            str(shots),
            *_percents(own, ("macro_f1", "accuracy")),
            percent(own.uncalibrated.macro_f1),
            str(own.people),
            str(own.count),
        ]
        for shots, own in summary.calibrated.items()
    ]
    header = ["per class", "macro F1", "accuracy", "macro F1 before", "people", "recordings"]
    title = (
        "Scores after calibrating on each test person's first few recordings per class, on their "
        "later ones. They do not hold for an unseen person."
    )
    return Table(header, rows, title)


def _row(name: str, scores: Scores) -> list[str]:
    return [name, *_percents(scores), str(scores.count)]


def _percents(scores: object, names: Sequence[str] = tuple(METRICS)) -> list[str]:
    return [percent(getattr(scores, name)) for name in names]
