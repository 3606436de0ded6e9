"""The split of a finished run, from the files that it left."""

import collections
from collections.abc import Iterator
from pathlib import Path

from csijax.auditing.sides import TEST, TRAIN, VALIDATION, Assignment, Placement, Sides
from csijax.datasets import Dataset
from csijax.datasets.selection import select
from csijax.errors import InputError
from csijax.files import read_csv
from csijax.scoring.summary import FOLDS_FILE, PREDICTIONS_FILE, Summary, read_summary

_REMEDY = "Repeat the command that made the run."


def read_run_split(run: Path, dataset: Dataset) -> Assignment:
    summary = read_summary(run)
    if summary.data_fingerprint != dataset.fingerprint:
        raise InputError(
            f"{run} is a run on other data than {dataset.name}. Give its own `data=`, or a "
            "`workdir=` that holds no run."
        )
    if (run / FOLDS_FILE).exists():
        rows = read_csv(run / FOLDS_FILE, ["recording", "fold", "split"], _REMEDY)
    else:
        rows = list(_members_in_version_1(run, summary, dataset))
    recordings = {recording.name: recording for recording in dataset.recordings}
    placements = collections.defaultdict(list)
    for row in rows:
        if row["recording"] not in recordings:
            raise InputError(f"{run / FOLDS_FILE} was changed. {_REMEDY}")
        placements[row["fold"]].append(Placement(recordings[row["recording"]], row["split"]))
    folds = [Sides(fold if len(placements) > 1 else "", each) for fold, each in placements.items()]
    return Assignment(
        f"The run {run} was split by {summary.split}, in {len(folds)} fold(s).", folds
    )


def _members_in_version_1(
    run: Path, summary: Summary, dataset: Dataset
) -> Iterator[dict[str, str]]:
    """Version 1 lists only the people that it trained on, and the recordings that it scored."""
    rows = read_csv(run / PREDICTIONS_FILE, ["recording", "fold"], _REMEDY)
    chosen = [dataset.recordings[at] for at in select(dataset.recordings, summary.select)]
    for fold in summary.folds:
        tested = {row["recording"] for row in rows if row["fold"] == str(fold.fold)}
        sides = dict.fromkeys(fold.validation, VALIDATION) | dict.fromkeys(fold.train, TRAIN)
        for recording in chosen:
            is_held_out = any(
                recording.fields[f] in values for f, values in fold.test_values.items()
            )
            is_copy = recording.name in summary.left_out and recording.subject in fold.test
            side = None if is_held_out or is_copy else sides.get(recording.subject)
            if side := TEST if recording.name in tested else side:
                yield {"recording": recording.name, "fold": str(fold.fold), "split": side}
