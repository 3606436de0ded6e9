"""Novelty detection: telling a movement that is unlike every class of training.

A classifier is often sure of a movement that it has never seen, so its confidence tells little.
What tells more is how far the movement's embedding lies from the nearest class's centre, measured
in the spread of the training recordings around their centres: a Mahalanobis distance.
"""

import dataclasses

import numpy as np

from csijax.inference.heads import Head

KNOWN_SHARE = 0.95  # of held-out recordings of known classes that lie within the threshold
_AXES = 64
_SHRINKAGE = 0.3  # times the mean variance, added in every direction


@dataclasses.dataclass(frozen=True, eq=False)
class Novelty(Head):
    """Where the classes lie among the points that `Model.embed` gives.

    Attributes:
        centres: (centre, feature).
        axes: (axis, feature): the main directions of the spread, each scaled so that taking away
            the squared projections on them leaves the squared distance times `floor`.
        floor: The variance in all other directions.
        threshold: The distance beyond which a movement is novel.
    """

    centres: np.ndarray
    axes: np.ndarray
    floor: np.ndarray
    threshold: float = np.inf

    @classmethod
    def fit(cls, points: np.ndarray, labels: np.ndarray) -> "Novelty":
        """Estimates the centres and the spread from the training recordings."""
        names, classes = np.unique(labels, return_inverse=True)
        centres = np.stack([points[labels == name].mean(axis=0) for name in names])
        offsets = points - centres[classes]
        # The Gram matrix is smaller than the covariance, as there are fewer points than features.
        powers, mixes = np.linalg.eigh(offsets @ offsets.T / len(points))
        floor = _SHRINKAGE * np.mean(offsets**2) + 1e-9
        powers, mixes = np.maximum(powers[-_AXES:], 0), mixes[:, -_AXES:]
        axes = mixes.T @ offsets / np.sqrt(len(points) * (powers[:, None] + floor))
        return cls(centres.astype(np.float32), axes.astype(np.float32), np.array(floor))

    def with_threshold(self, distances: np.ndarray) -> "Novelty":
        """Sets the threshold from the distances of held-out recordings."""
        return dataclasses.replace(self, threshold=threshold_for(distances))

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Computes the distance to the nearest centre, as a root mean square over the features."""
        squares = [
            np.sum(offsets**2, axis=1) - np.sum((offsets @ self.axes.T) ** 2, axis=1)
            for offsets in (points - centre for centre in self.centres)
        ]
        return np.sqrt(np.maximum(np.min(squares, axis=0), 0) / self.floor / points.shape[1])

    def is_novel(self, points: np.ndarray) -> np.ndarray:
        return self.distances(points) > self.threshold


def threshold_for(scores: np.ndarray) -> float:
    """Computes the conformal quantile `KNOWN_SHARE`. Of fewer than twenty it is the largest."""
    rank = min(int(np.ceil(KNOWN_SHARE * (len(scores) + 1))), len(scores))
    return float(np.sort(scores)[rank - 1])
