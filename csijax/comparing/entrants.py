"""Reading what is to be compared, and checking that all of it faced the same test."""

import collections
import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.errors import InputError, some_of
from csijax.files import read_csv
from csijax.reporting.statements import counted, listed
from csijax.scoring.intervals import Interval
from csijax.scoring.metrics import Scores
from csijax.scoring.summary import FOLDS_FILE, NEW_DATA, PREDICTIONS_FILE, Summary, read_summary

_REWRITE = "Repeat the run's command to write it again."
_COLUMNS = ("recording", "subject", "fold", "label")


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A run or a table of predictions, with its scores overall and for each test person or room."""

    name: str
    path: str
    recipe: str
    scores: Scores
    interval: Interval
    per_group: Mapping[str, Scores]


@dataclasses.dataclass(frozen=True)
class FinishedRun:
    """A run's summary, with the rows of its predictions.csv.

    Attributes:
        where: Its folder, or its name if it is in memory.
        untested: The names of its other recordings, as far as it lists them.
    """

    name: str
    where: str
    summary: Summary
    tested: Sequence[Mapping[str, Any]]
    untested: frozenset[str]

    @classmethod
    def of(cls, name: str, run: Any) -> "FinishedRun":
        """Reads a run's folder, or takes its `Results`."""
        if isinstance(run, Summary):
            tables = run.tables()  # type: ignore[attr-defined]
            summary, where, rows, members = run, name, tables["predictions"], tables["membership"]
        else:
            summary, where, members = read_summary(Path(run)), os.fspath(run), []
            columns = [*_COLUMNS, summary.group]
            rows = read_csv(Path(run, PREDICTIONS_FILE), columns, _REWRITE)
            if Path(run, FOLDS_FILE).exists():
                members = read_csv(Path(run, FOLDS_FILE), ["recording"], _REWRITE)
        tested = {row["recording"]: row for row in rows}  # once, whatever the number of seeds
        is_whole = len(rows) == summary.per_recording.count * max(1, len(summary.per_seed))
        if not is_whole or not all(str(row["fold"]).isdecimal() for row in rows):
            raise InputError(f"{Path(where, PREDICTIONS_FILE)} was changed. {_REWRITE}")
        others = {*summary.left_out, *(row["recording"] for row in members)} - tested.keys()
        return cls(name, where, summary, list(tested.values()), frozenset(others))

    @property
    def entrant(self) -> Entrant:
        summary = self.summary
        return Entrant(
            self.name, self.where, summary.recipe, summary, summary.interval, summary.per_group
        )

    def check_same_test(self, other: "FinishedRun") -> None:
        if difference := self._difference(other):
            raise InputError(f"Cannot rank {self.where} against {other.where}: {difference}")

    def _difference(self, other: "FinishedRun") -> str:
        if self.summary.data_fingerprint != other.summary.data_fingerprint:
            one, two = (
                f"{summary.data.name}, fingerprint {summary.data_fingerprint[:12]}"
                for summary in (self.summary, other.summary)
            )
            return f"they differ in their data ({one}, against {two}). Run both on one dataset."
        for (what, remedy, one), (_, _, two) in zip(self._terms(), other._terms(), strict=True):
            if one != two:
                return f"they differ in {what} ({one} against {two}). {remedy}"
        if self._deal() != other._deal():
            return (
                "their folds hold different people or recordings. Use one `config.seed=`, which "
                "deals the folds, or `crossval` by subject without `folds=`."
            )
        return ""

    def _terms(self) -> list[tuple[str, str, str]]:
        """What must be equal: its description, the remedy, and this run's value."""
        run = self.summary
        chosen = "; ".join(
            f"{field}={listed(values)}" for field, values in sorted(run.select.items())
        )
        scored = "Leave the same recordings out of both, with `select=`."
        if run.unit == "example":
            scored = "Recipes that cut different examples need a split that scores recordings."
        return [
            ("what they predict", "Use one `target=`.", run.target),
            ("the recordings selected", "Use the same `select=`.", chosen or "all"),
            ("their split", "Use one `split=`. `inflation` compares splits.", run.split),
            (
                "their folds",
                "Use the same command and `folds=`.",
                counted(run.planned_folds, "fold"),
            ),
            (
                "the folds that have finished",
                "Repeat their commands to finish them.",
                listed(str(fold.fold) for fold in run.folds),
            ),
            ("what they scored", scored, counted(run.count, run.unit)),
            (
                "the people who are in both training and test",
                "Test both on people whom neither was trained on.",
                some_of(run.people_on_both_sides, 100) or "nobody",
            ),
        ]

    def _deal(self) -> Any:
        recordings = collections.defaultdict(list)
        for row in self.tested:
            recordings[int(row["fold"])].append(row["recording"])
        # Models that are tested on new data may have been trained on anyone else.
        is_new_data = self.summary.split == NEW_DATA
        folds = [
            ([] if is_new_data else [fold.train, fold.validation], sorted(recordings[fold.fold]))
            for fold in self.summary.folds
        ]
        # A split of examples is dealt by the seed, and predictions.csv has no row for each example.
        seed = self.summary.config["seed"] if self.summary.unit == "example" else None
        return sorted(folds), seed  # the same folds may have other numbers
