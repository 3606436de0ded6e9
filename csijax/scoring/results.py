"""From the folds' probabilities to a run's scores and predictions."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from csijax.datasets import Recording
from csijax.datasets.splits import Fold
from csijax.runs.workdir import FoldResult
from csijax.scoring import metrics
from csijax.scoring.intervals import person_interval


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """What a run tests.

    Attributes:
        owners: The position in `recordings` of each example.
        folds: Positions of examples.
        per_example: Whether the headline scores count examples and not recordings.
        left_out: Each recording that is not tested, and the training recording that it copies.
        fields: The metadata that the split keeps apart, such as the room.
    """

    recordings: Sequence[Recording]
    owners: np.ndarray
    folds: Sequence[Fold]
    per_example: bool
    left_out: Mapping[str, str] = dataclasses.field(default_factory=dict)
    fields: Sequence[str] = ()

    @functools.cached_property
    def classes(self) -> np.ndarray:
        return np.unique([recording.label for recording in self.recordings])

    def people(self, examples: np.ndarray) -> list[str]:
        return self.values("subject", examples)

    def values(self, field: str, examples: np.ndarray) -> list[str]:
        owners = set(self.owners[examples])
        return sorted({self.recordings[owner].fields[field] for owner in owners})


@dataclasses.dataclass(frozen=True, eq=False)
class _Tested:
    """Tested examples or recordings: for each its recording, fold and class probabilities."""

    owners: np.ndarray
    folds: np.ndarray
    probabilities: np.ndarray

    def by_recording(self) -> "_Tested":
        """Each recording once, with the mean probabilities of its examples and the first's fold."""
        owners, first, rows, counts = np.unique(self.owners, True, True, True)
        sums = np.zeros((len(owners), self.probabilities.shape[1]))
        np.add.at(sums, rows, self.probabilities)
        return _Tested(owners, self.folds[first], sums / counts[:, None])

    def labels(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted class names."""
        true = np.array([plan.recordings[owner].label for owner in self.owners])
        return true, plan.classes[self.probabilities.argmax(axis=1)]


def summarize(plan: Plan, finished: Mapping[int, FoldResult]) -> dict[str, Any]:
    """The scores of the finished folds, pooled."""
    examples = _tested_examples(plan, finished)
    recordings = examples.by_recording()
    scored = examples if plan.per_example else recordings
    true, predicted = scored.labels(plan)
    subjects = np.array([plan.recordings[owner].subject for owner in scored.owners])
    people = np.unique(subjects).tolist()
    classes, counts = metrics.confusion(true, predicted)

    def scores_where(chosen: np.ndarray) -> dict[str, float]:
        return metrics.scores(true[chosen], predicted[chosen])

    def confusion_of(name: str) -> np.ndarray:
        own, own_counts = subjects == name, np.zeros_like(counts)
        np.add.at(own_counts, tuple(np.searchsorted(classes, [true[own], predicted[own]])), 1)
        return own_counts

    folds: list[dict[str, Any]] = [
        {
            "fold": number,
            "train": plan.people(plan.folds[number].train),
            "validation": plan.people(plan.folds[number].validation),
            "test": plan.people(plan.folds[number].test),
            "test_values": {f: plan.values(f, plan.folds[number].test) for f in plan.fields},
            **scores_where(scored.folds == number),
            "history": result.history,
        }
        for number, result in finished.items()
    ]
    both_sides = {person for fold in folds for person in set(fold["test"]) & set(fold["train"])}
    return {
        "people_on_both_sides": sorted(both_sides),
        "unit": "example" if plan.per_example else "recording",
        **metrics.scores(true, predicted),
        "interval": person_interval([confusion_of(name) for name in people]),
        "chance": 1 / len(plan.classes),
        "per_recording": metrics.scores(*recordings.labels(plan)),
        "per_example": metrics.scores(*examples.labels(plan)),
        "per_person": {name: scores_where(subjects == name) for name in people},
        "per_class": metrics.class_scores(true, predicted),
        "confusion": {"classes": classes, "counts": counts.tolist()},
        "left_out": dict(plan.left_out),
        "planned_folds": len(plan.folds),
        "folds": folds,
    }


def prediction_rows(plan: Plan, finished: Mapping[int, FoldResult]) -> list[dict[str, Any]]:
    """One row for each tested recording."""
    tested = _tested_examples(plan, finished).by_recording()
    predicted = tested.labels(plan)[1].tolist()
    return [
        {
            "recording": plan.recordings[owner].name,
            "subject": plan.recordings[owner].subject,
            "fold": int(fold),
            "label": plan.recordings[owner].label,
            "predicted": guess,
            "probability": round(float(probability), 4),
        }
        for owner, fold, guess, probability in zip(
            tested.owners, tested.folds, predicted, tested.probabilities.max(axis=1), strict=True
        )
    ]


def _tested_examples(plan: Plan, finished: Mapping[int, FoldResult]) -> _Tested:
    tests = [plan.folds[number].test for number in finished]
    return _Tested(
        owners=plan.owners[np.concatenate(tests)],
        folds=np.repeat(list(finished), [len(test) for test in tests]),
        probabilities=np.concatenate([result.probabilities for result in finished.values()]),
    )
