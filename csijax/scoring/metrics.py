"""Classification metrics, defined as scikit-learn defines them (with `zero_division=0`).

To add one, give `Metrics` a field, `METRICS` its title and `confusion_metrics` its formula. Scores,
intervals, tables, comparisons and sweeps then have it.
"""

import dataclasses
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Value = TypeVar("Value")

METRICS = {
    "macro_f1": "macro F1",
    "macro_precision": "precision",
    "macro_recall": "recall",
    "accuracy": "accuracy",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Metrics(Generic[Value]):
    """A value for each metric."""

    macro_f1: Value
    macro_precision: Value
    macro_recall: Value
    accuracy: Value

    def metric(self, name: str) -> Value:
        """The value for a key of `METRICS`."""
        return getattr(self, name)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scores(Metrics[float]):
    """Each metric as a fraction, and the `count` of recordings or examples that were scored."""

    count: int


@dataclasses.dataclass(frozen=True)
class ClassScores:
    """One class's scores as fractions, and the `count` of its true members."""

    precision: float
    recall: float
    f1: float
    count: int


def confusion_metrics(counts: np.ndarray) -> dict[str, Any]:
    """Computes every metric for each matrix of (..., true, predicted) counts.

    A class that occurs on neither side of a matrix is left out of its macro averages.
    """
    by_class = _by_class(counts)
    classes = np.count_nonzero(counts.sum(axis=-1) + counts.sum(axis=-2), axis=-1)
    macro = {f"macro_{name}": values.sum(axis=-1) / classes for name, values in by_class.items()}
    return {**macro, "accuracy": np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1))}


def scores(labels: ArrayLike, predicted: ArrayLike) -> Scores:
    """Scores predicted labels against the true ones.

    >>> scores(["sit", "sit", "walk", "walk"], ["sit", "walk", "walk", "walk"]).accuracy
    0.75
    """
    classes, codes = np.unique(np.concatenate([labels, predicted]), return_inverse=True)
    true, guesses = codes.reshape(2, -1)
    return mean_scores(count_confusions(true, guesses[None], len(classes))[None])


def count_confusions(
    true: np.ndarray, predicted: np.ndarray, num_classes: int, groups: np.ndarray | None = None
) -> dict[Any, np.ndarray]:
    """Counts (seed, true, predicted) for each value in `groups`, or for all rows under None.

    Args:
        true, predicted: Class numbers, of shape (row,) and (seed, row).
    """
    names, codes = np.unique(0 * true if groups is None else groups, return_inverse=True)
    counts = np.zeros((len(names), len(predicted), num_classes, num_classes), np.int32)
    np.add.at(counts, (codes, np.arange(len(predicted))[:, None], true, predicted), 1)
    return dict(zip([None] if groups is None else names.tolist(), counts, strict=True))


def mean_scores(counts: np.ndarray) -> Scores:
    """Averages the scores of (seed, true, predicted) counts over the seeds."""
    means = {name: float(values.mean()) for name, values in confusion_metrics(counts).items()}
    return Scores(**means, count=int(counts[0].sum()))


def mean_class_scores(counts: np.ndarray) -> list[ClassScores]:
    """Averages each class's scores of (seed, true, predicted) counts over the seeds."""
    means = {name: values.mean(axis=0).tolist() for name, values in _by_class(counts).items()}
    return [
        ClassScores(**{name: values[row] for name, values in means.items()}, count=members)
        for row, members in enumerate(counts[0].sum(axis=1).tolist())
    ]


def _by_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    claimed, members = counts.sum(axis=-2), counts.sum(axis=-1)
    return {
        "f1": 2 * hits / np.maximum(claimed + members, 1),
        "precision": hits / np.maximum(claimed, 1),
        "recall": hits / np.maximum(members, 1),
    }
