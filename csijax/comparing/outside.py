"""Another tool's predictions, scored on the recordings that a run tested."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from csijax.comparing.entrants import Entrant, FinishedRun
from csijax.datasets.labels.paths import Paths
from csijax.datasets.labels.typed_table import Schema, read_table
from csijax.datasets.names import as_name, fold
from csijax.errors import InputError, some_of, wrong_type
from csijax.scoring.intervals import group_interval
from csijax.scoring.metrics import count_confusions, mean_scores

_NAMES = ["recording", "path", "file", "filename"]
_LABELS = ["predicted", "prediction", "pred", "y_pred", "predicted_label"]
_SCHEMA = Schema("table of predictions", [_NAMES, _LABELS], optional=[])


def score_outside(name: str, table: Any, run: FinishedRun) -> Entrant:
    """Scores a CSV file, data frame or dict with the columns `recording` and `predicted`."""
    where = os.fspath(table) if isinstance(table, str | os.PathLike) else name
    if run.summary.unit != "recording":
        raise InputError(f"{run.where} scores examples, so {where} cannot be set against it.")
    predicted = _by_recording(where, _pairs(table), run)
    classes = sorted({*run.summary.per_class, *(row["label"] for row in run.tested)})
    numbers = {_key(label): number for number, label in enumerate(classes)}
    guesses = [predicted[row["recording"]] for row in run.tested]
    if unknown := sorted({label for label in guesses if _key(label) not in numbers}):
        raise InputError(
            f"{where} predicts {some_of(map(repr, unknown))}, and the run's classes are "
            f"{some_of(classes, 20)}. Write each prediction as the name of a class."
        )
    true = np.array([numbers[_key(row["label"])] for row in run.tested])
    groups = np.array([row[run.summary.group] for row in run.tested])
    by_group = count_confusions(
        true, np.array([[numbers[_key(g)] for g in guesses]]), len(classes), groups
    )
    counts = np.array(list(by_group.values()))
    captures = min(len(true), run.summary.data.captures or len(true))
    per_group = {group: mean_scores(each) for group, each in by_group.items()}
    scores, interval = mean_scores(counts.sum(axis=0)), group_interval(counts, captures)
    return Entrant(name, where, "another tool", scores, interval, per_group)


def _pairs(table: Any) -> list[tuple[str, str]]:
    if isinstance(table, str | os.PathLike):
        read = read_table(Path(table), _SCHEMA)
        name, label = (next(c for c in names if c in read.columns) for names in (_NAMES, _LABELS))
        return [(row[name], row[label]) for row in read.rows.values()]
    try:
        rows = zip(table["recording"], table["predicted"], strict=True)
    except (KeyError, TypeError, IndexError, ValueError) as error:
        accepted = "runs' folders, Results, and tables with the columns recording and predicted"
        raise wrong_type("runs", table, accepted) from error
    return [(as_name(name), as_name(label)) for name, label in rows]


def _by_recording(where: str, pairs: list[tuple[str, str]], run: FinishedRun) -> Mapping[str, str]:
    tested = [row["recording"] for row in run.tested]
    paths, predicted, unknown, repeated = Paths([*tested, *run.untested]), dict[str, str](), [], []
    for typed, label in pairs:
        found = paths.find(typed) or paths.find(typed.removeprefix("'"))
        if len(found) != 1:
            unknown.append(typed)
        elif predicted.setdefault(found[0], label) != label:
            repeated.append(typed)
    faults = {
        "names recordings that the run does not have, or has more than one of": unknown,
        "has no prediction for these of the run's recordings": [
            name for name in tested if not predicted.get(name)
        ],
        "has several different predictions for": repeated,
    }
    if said := [f"{fault}: {some_of(names)}" for fault, names in faults.items() if names]:
        raise InputError(
            f"{where} {'. It '.join(said)}. Give one row for each `recording` in the "
            f"predictions of {run.where}."
        )
    return predicted


def _key(label: str) -> str:
    """Ignores letter case, the apostrophe before a formula, and a number's needless decimals."""
    return fold(label).removeprefix("'").removesuffix(".0")
