"""Labelled examples, whether in memory or on disk."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from csijax.training import hosts
from csijax.training.example_files import StoredExamples

Positions = Sequence[int] | np.ndarray
_BLOCK = 64


@dataclasses.dataclass(frozen=True, eq=False)
class ExampleSet(Sequence[np.ndarray]):
    """A sequence of (time, channel) examples of one shape, with their labels.

    Attributes:
        store: The examples of the whole set that this one is a subset of.
        positions: Each example's position in `store`.
        labels: Each example's class name.
        owners: The position of each example's recording.
        statistics: (example, 2, channel): each channel's mean and deviation over time.
    """

    store: Sequence[np.ndarray]
    positions: np.ndarray
    labels: np.ndarray
    owners: np.ndarray
    statistics: np.ndarray

    @classmethod
    def of(
        cls, store: Sequence[np.ndarray], labels: np.ndarray, owners: np.ndarray
    ) -> "ExampleSet":
        """Makes a set of all of `store`, reading it once. All hosts must call this."""

        def measure(share: range) -> np.ndarray:
            rows = np.empty((len(share), 2, store[0].shape[-1]))
            for start in range(0, len(share), _BLOCK):
                block = _stack(store, share[start : start + _BLOCK]).astype(np.float64)
                rows[start : start + _BLOCK] = np.stack([block.mean(1), block.std(1)], axis=1)
            return rows

        return cls(
            store, np.arange(len(store)), labels, owners, hosts.in_shares(len(store), measure)
        )

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, position: Any) -> Any:
        return self.store[self.positions[position]]

    @property
    def shape(self) -> tuple[int, ...]:
        """(time, channel)."""
        return self.store[0].shape

    @property
    def on_disk(self) -> bool:
        return isinstance(self.store, StoredExamples)

    def subset(self, positions: Positions) -> "ExampleSet":
        chosen = np.asarray(positions, np.intp)
        columns = (self.positions, self.labels, self.owners, self.statistics)
        return ExampleSet(self.store, *(column[chosen] for column in columns))

    def stack(self, positions: Positions | None = None) -> np.ndarray:
        """Gathers (example, time, channel), by default of all examples."""
        chosen = self.positions if positions is None else self.positions[np.asarray(positions)]
        return _stack(self.store, chosen)

    def scaling(self, standardize: bool) -> dict[str, np.ndarray]:
        """Computes each channel's `mean` and `scale`, or 0 and 1. A constant's scale is 1."""
        means, deviations = self.statistics.swapaxes(0, 1)
        mean = means.mean(axis=0) if standardize else np.zeros(means.shape[1])
        deviation = np.sqrt(np.mean(deviations**2 + (means - mean) ** 2, axis=0))
        scale = np.where(standardize & (deviation > 1e-6 * np.abs(mean)), deviation, 1)
        return {"mean": mean.astype(np.float32), "scale": scale.astype(np.float32)}


def _stack(store: Sequence[np.ndarray], positions: Positions) -> np.ndarray:
    if isinstance(store, StoredExamples):
        return store.stack(positions)
    return np.array([store[position] for position in positions])
