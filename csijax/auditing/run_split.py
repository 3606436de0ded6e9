"""The split of a finished run, from the files that it left."""

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.auditing.sides import TEST, TRAIN, VALIDATION, Placement, Sides, Split
from csijax.datasets import Dataset, Recording
from csijax.datasets.labels.typed_table import Schema, read_table
from csijax.datasets.selection import select
from csijax.errors import InputError
from csijax.files import check_format_version, read_json
from csijax.runs.workdir import FORMAT_VERSION

RESULTS_FILE = "results.json"

_PREDICTIONS = Schema("table of predictions", required=[["recording"], ["fold"]], optional=[])
_REMEDY = "Repeat the command that made the run."


def read_run_split(run: Path, dataset: Dataset) -> Split:
    results = read_json(run / RESULTS_FILE, _REMEDY)
    check_format_version(results, FORMAT_VERSION, run)
    if results.get("data_fingerprint") != dataset.fingerprint:
        raise InputError(
            f"{run} is a run on other data than {dataset.path}. Give its own --data, or a "
            "--workdir that holds no run."
        )
    tested: dict[str, set[str]] = collections.defaultdict(set)
    for row in read_table(run / "predictions.csv", _PREDICTIONS).rows.values():
        # Names that look like formulas were written with an apostrophe.
        tested[row["fold"]] |= {row["recording"], row["recording"].removeprefix("'")}
    try:
        chosen = [dataset.recordings[i] for i in select(dataset.recordings, results["select"])]
        folds = [
            Sides(
                str(fold["fold"]) if len(results["folds"]) > 1 else "",
                _placements(chosen, tested[str(fold["fold"])], fold, results),
            )
            for fold in results["folds"]
        ]
        description = f"The run {run} was split by {results['split']}, in {len(folds)} fold(s)."
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{run / RESULTS_FILE} is damaged. {_REMEDY}") from error
    return Split(description, folds)


def _placements(
    recordings: Sequence[Recording],
    tested: set[str],
    fold: Mapping[str, Any],
    results: Mapping[str, Any],
) -> list[Placement]:
    """A run lists the people that it trained on, and the recordings that it scored."""
    placements = [Placement(own, TEST) for own in recordings if own.name in tested]
    fields = [field.strip() for field in results["split"].split(",")]
    held_out = {
        (field, value)
        for placement in placements
        for field, value in placement.recording.metadata.items()
        if field in fields
    }
    sides = dict.fromkeys(fold["validation"], VALIDATION) | dict.fromkeys(fold["train"], TRAIN)
    return placements + [
        Placement(own, sides[own.subject])
        for own in recordings
        if own.subject in sides
        and own.name not in tested
        and not (own.name in results["left_out"] and own.subject in fold["test"])
        and held_out.isdisjoint(own.metadata.items())
    ]
