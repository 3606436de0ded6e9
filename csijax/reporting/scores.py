"""A run's scores as plain text and as records. No score appears without its split."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from csijax.reporting import statements
from csijax.reporting.statements import headline, in_order, percent
from csijax.reporting.tables.run import run_tables
from csijax.reporting.text_table import text_table
from csijax.scoring.metrics import METRICS
from csijax.scoring.summary import Summary

# A longer table would push the score off the screen, and is left to the report.
_MOST_ROWS = 30


def describe_run(summary: Summary) -> str:
    """Gives the score and what it rests on, and then the main tables in percent."""
    lines = [headline(summary), statements.interval_words(summary)]
    blocks = ["\n".join([*lines, *statements.context(summary), *statements.cautions(summary)])]
    for name, table in run_tables(summary).items():
        if name != "folds" and len(table.rows) <= _MOST_ROWS:
            blocks.append(f"{table.title}\n{table.text}" if name == "calibrated" else table.text)
    return "\n\n".join(blocks)


def table_records(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    """Gives the run's tables as records of unrounded numbers, which `pandas.DataFrame` takes."""
    units = {"recording": summary.per_recording, "example": summary.per_example}
    classes = summary.confusion.classes
    tables = {
        "overall": _records("unit", {summary.unit: units[summary.unit], **units}),
        "per_person": _records("person", in_order(summary.per_person)),
        "per_group": _records(statements.group_noun(summary.group), in_order(summary.per_group)),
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


def side_by_side(summaries: Sequence[Summary]) -> str:
    """Gives a table with a row for each run, and a line on what each split tests."""
    rows = [[run.split, *(percent(run.metric(name)) for name in METRICS)] for run in summaries]
    lines = [f"{run.split}: {statements.verdict(run)}." for run in summaries]
    if any(run.simulated for run in summaries):
        lines.append(statements.SIMULATED)
    return "\n".join([text_table([["split", *METRICS.values()], *rows]), "", *lines])
