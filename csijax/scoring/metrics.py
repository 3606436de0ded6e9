"""Classification scores, defined as scikit-learn defines them (with `zero_division=0`)."""

import numpy as np
from numpy.typing import ArrayLike


def confusion(labels: ArrayLike, predicted: ArrayLike) -> tuple[list[str], np.ndarray]:
    """The sorted classes that occur on either side, and counts of (true, predicted) pairs."""
    classes, codes = np.unique(np.concatenate([labels, predicted]), return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    return classes.tolist(), counts


def class_scores(labels: ArrayLike, predicted: ArrayLike) -> dict[str, dict[str, float]]:
    """Each class's precision, recall, F1 and count of true members. 0/0 counts as 0."""
    classes, counts = confusion(labels, predicted)
    columns = {**_by_class(counts), "count": counts.sum(axis=1)}
    return {
        name: {key: column[row].item() for key, column in columns.items()}
        for row, name in enumerate(classes)
    }


def scores(labels: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Accuracy, and precision, recall and F1 averaged over classes, as fractions."""
    counts = confusion(labels, predicted)[1]
    fractions = {name: float(value) for name, value in confusion_scores(counts).items()}
    return {**fractions, "count": int(counts.sum())}


def confusion_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The fractions of `scores` for each matrix of (..., true, predicted) counts.

    A class that occurs on neither side of a matrix is left out of its averages.
    """
    by_class = _by_class(counts)
    classes = np.count_nonzero(counts.sum(axis=-1) + counts.sum(axis=-2), axis=-1)
    macro = {
        f"macro_{name}": by_class[name].sum(axis=-1) / classes
        for name in ("f1", "precision", "recall")
    }
    return {**macro, "accuracy": np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1))}


def _by_class(counts: np.ndarray) -> dict[str, np.ndarray]:
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    claimed, members = counts.sum(axis=-2), counts.sum(axis=-1)
    return {
        "precision": hits / np.maximum(claimed, 1),
        "recall": hits / np.maximum(members, 1),
        "f1": 2 * hits / np.maximum(claimed + members, 1),
    }
