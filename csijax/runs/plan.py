"""What a run tests: its recordings, their examples, and the folds."""

import dataclasses
import functools
import logging
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from csijax.datasets import Dataset, Recording
from csijax.datasets.duplicates.search import find_copies
from csijax.datasets.splits import RANDOM_EXAMPLE, TIME, Fold, Split
from csijax.errors import InputError, some_of
from csijax.scoring.predictions import Predictions

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class RunPlan:
    """The folds of a run, as positions of examples.

    Attributes:
        chosen: The position in `dataset` of each of `recordings`.
        recordings: Their labels are the values of the field that is predicted.
        owners: The position in `recordings` of each example.
        left_out: Each recording that is not tested, and the training recording that it copies.
        other_classes: Those that a model can give although no recording has them.
    """

    dataset: Dataset
    chosen: Sequence[int]
    recordings: Sequence[Recording]
    split: Split
    owners: np.ndarray
    folds: Sequence[Fold]
    left_out: Mapping[str, str] = dataclasses.field(default_factory=dict)
    other_classes: Sequence[str] = ()

    @functools.cached_property
    def classes(self) -> np.ndarray:
        return np.unique([*(recording.label for recording in self.recordings), *self.other_classes])

    @property
    def counts_examples(self) -> bool:
        """Whether the scores count examples and not recordings, as many papers do."""
        return self.split.name == RANDOM_EXAMPLE

    @property
    def group(self) -> str:
        """The field whose values are the independent observations of a score."""
        if self.split.name == TIME:
            return "block"
        if self.split.fields and not self.split.is_published:
            return "subject" if "subject" in self.split.fields else self.split.fields[0]
        return "subject" if all(recording.subject for recording in self.recordings) else "capture"

    def values(self, field: str, examples: np.ndarray) -> list[str]:
        """Lists the distinct values, other than blank, of these examples' recordings."""
        owners = np.unique(self.owners[examples])
        return sorted({self.recordings[owner].fields[field] for owner in owners} - {""})

    def positions(self, examples: np.ndarray) -> list[int]:
        """Lists the positions in `dataset` of these examples' recordings."""
        return [self.chosen[owner] for owner in np.unique(self.owners[examples])]

    def predictions(
        self, by_fold: Mapping[int, Sequence[np.ndarray]], seeds: Sequence[int] = (0,)
    ) -> Predictions:
        """Pools some folds' test probabilities, given as (example, class) for each seed."""
        tests = [self.folds[number].test for number in by_fold]
        return Predictions(
            self.recordings,
            self.classes,
            owners=self.owners[np.concatenate(tests)],
            folds=np.repeat(list(by_fold), list(map(len, tests))),
            probabilities=np.concatenate([np.stack(each) for each in by_fold.values()], axis=1),
            seeds=seeds,
        )

    def membership(self, folds: Iterable[int]) -> list[dict[str, str | int]]:
        """Lists the rows of folds.csv: which recordings were in which part of which fold."""
        return [
            {"recording": self.recordings[owner].name, "fold": number, "split": part}
            for number in folds
            for part, examples in self.folds[number].parts.items()
            for owner in np.unique(self.owners[examples])
        ]

    def without_copies(self) -> "RunPlan":
        """Leaves copies of training recordings out of every score. An emptied fold goes too."""
        copies = find_copies(self.dataset.sketches().take(self.chosen))
        both_ways = np.r_[copies, copies[:, ::-1]]
        folds, left_out = [], {}
        for fold in self.folds:
            tested, trained = self.owners[fold.test], self.owners[fold.train]
            is_leak = np.isin(both_ways[:, 0], tested) & np.isin(both_ways[:, 1], trained)
            for copy, original in both_ways[is_leak]:
                left_out[self.recordings[copy].name] = self.recordings[original].name
            if len((fold := fold.without_copies(copies, self.owners)).test):
                folds.append(fold)
        named = some_of((f"{copy} copies {original}" for copy, original in left_out.items()), 2)
        if not folds:
            raise InputError(
                f"Every test recording is a copy of a training recording: {named}. `csijax audit` "
                "lists them all. Remove them, and prepare the data again."
            )
        if left_out:
            _log.warning("Copies of training recordings are not scored: %s.", named)
        return dataclasses.replace(self, folds=folds, left_out=left_out)


def check_answerable(
    recordings: Sequence[Recording], folds: Sequence[Fold], split: Split, target: str
) -> None:
    """Refuses folds of `recordings` that leave most test recordings' classes out of training."""
    labels = np.array([recording.label for recording in recordings])
    if len(set(labels)) < 2:
        raise InputError(f"The only class is {recordings[0].label!r}. A model needs at least two.")
    is_learnt = np.concatenate([np.isin(labels[fold.test], labels[fold.train]) for fold in folds])
    if is_learnt.mean() < 0.5:
        noun = {"label": "class", "subject": "person"}.get(target, target)
        raise InputError(
            f"With `split={split.name!r}`, the {noun} of {1 - is_learnt.mean():.0%} of the test "
            f"recordings never occurs in training, so no model could predict it. Hold out a field "
            f"in which each {noun} has several values, such as the day or the trial, or else "
            f"blocks of time with `split={TIME!r}`."
        )
