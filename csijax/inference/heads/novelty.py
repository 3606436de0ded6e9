"""Telling a movement that is unlike every class of training.

A classifier is often sure of a movement that it has never seen, so its confidence tells little.
What tells more is how far the movement's features lie from the nearest class's centre, measured in
the spread of the training recordings around their own: a Mahalanobis distance.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from csijax.inference.embedding import embed
from csijax.inference.model import Model

KNOWN_SHARE = 0.95  # of held-out recordings of known classes that lie within the threshold

_AXES = 64
_SHRINKAGE = 0.3  # times the mean variance, added in every direction
_PREFIX = "novelty/"


@dataclasses.dataclass(frozen=True, eq=False)
class Known:
    """Where the classes lie.

    Attributes:
        centres: (centre, feature).
        axes: (axis, feature): the main directions of the spread, each scaled so that taking away
            the squared projections on them leaves the squared distance times `floor`.
        floor: The variance in all other directions.
    """

    centres: np.ndarray
    axes: np.ndarray
    floor: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, labels: np.ndarray) -> "Known":
        classes, own = np.unique(labels, return_inverse=True)
        centres = np.stack([points[labels == name].mean(axis=0) for name in classes])
        offsets = points - centres[own]
        # Of the points' products with each other, as they may be far fewer than their features.
        powers, mixes = np.linalg.eigh(offsets @ offsets.T / len(points))
        floor = _SHRINKAGE * np.mean(offsets**2) + 1e-9
        powers, mixes = np.maximum(powers[-_AXES:], 0), mixes[:, -_AXES:]
        axes = mixes.T @ offsets / np.sqrt(len(points) * (powers[:, None] + floor))
        return cls(centres.astype(np.float32), axes.astype(np.float32), np.array(floor))

    def distances(self, points: np.ndarray) -> np.ndarray:
        """To the nearest centre, in deviations, as a root mean square over the features."""
        squares = [
            np.sum(offsets**2, axis=1) - np.sum((offsets @ self.axes.T) ** 2, axis=1)
            for offsets in (points - centre for centre in self.centres)
        ]
        return np.sqrt(np.maximum(np.min(squares, axis=0), 0) / self.floor / points.shape[1])


def points_of(model: Model, recordings: Sequence[Sequence[np.ndarray] | np.ndarray]) -> np.ndarray:
    """(recording, feature): the direction of the mean features of each recording's examples."""
    features = embed(model, [example for examples in recordings for example in examples])
    starts = np.cumsum([0, *map(len, recordings[:-1])])
    sums = np.add.reduceat(features.astype(np.float64), starts)
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def threshold_for(distances: np.ndarray) -> float:
    """From those of held-out recordings. Of fewer than twenty it takes the largest."""
    rank = int(np.ceil(KNOWN_SHARE * (len(distances) + 1)))
    return float(np.sort(distances)[min(rank, len(distances)) - 1])


def knowing(model: Model, known: Known, threshold: float) -> Model:
    """`model`, able to call a movement novel."""
    extras = {**model.extras, **{_PREFIX + name: array for name, array in vars(known).items()}}
    facts = {**model.facts, "novelty": {"threshold": threshold}}
    return dataclasses.replace(model, extras=extras, facts=facts)


def also_knowing(model: Model, recordings: Sequence[np.ndarray]) -> Model:
    """`model`, to which nothing near these recordings' examples is novel.

    They replace those of an earlier call.
    """
    if not knows_novelty(model):
        return model
    trained = _known(model).centres[: len(model.classes)]
    centres = np.r_[trained, points_of(model, recordings).astype(np.float32)]
    return dataclasses.replace(model, extras={**model.extras, _PREFIX + "centres": centres})


def knows_novelty(model: Model) -> bool:
    return "novelty" in model.facts


def is_novel(model: Model, examples: np.ndarray) -> bool:
    """Whether a recording's examples are unlike those of training. False with no threshold."""
    if not knows_novelty(model):
        return False
    (distance,) = _known(model).distances(points_of(model, [examples]))
    return bool(distance > model.facts["novelty"]["threshold"])


def _known(model: Model) -> Known:
    return Known(*(model.extras[_PREFIX + field.name] for field in dataclasses.fields(Known)))
