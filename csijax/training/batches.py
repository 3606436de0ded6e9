"""The grain pipeline. An element is all that one call to the device takes, since grain's cost is
per element."""

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from csijax.training import hosts
from csijax.training.fit import Fit

if TYPE_CHECKING:
    from csijax.training.placement import Placement


class Batch(NamedTuple):
    signals: Any
    classes: Any


class BatchOrder:
    """Which examples each step gets: all of them, in a new order each epoch.

    A batch depends on its step alone, so a resumed run needs no iterator state. Batches run across
    the ends of epochs, so that all are full and no example is left out.
    """

    def __init__(self, count: int, batch_size: int, seed: int) -> None:
        self._count, self._batch_size = count, batch_size
        self._of_epoch = functools.lru_cache(maxsize=3)(
            lambda epoch: np.random.default_rng((seed, epoch)).permutation(count)
        )

    def __call__(self, first: int, steps: int) -> np.ndarray:
        """Gives the (step, row) positions for `steps` steps from `first`."""
        start, draws = first * self._batch_size, steps * self._batch_size
        epochs = range(start // self._count, (start + draws - 1) // self._count + 1)
        order = np.concatenate(list(map(self._of_epoch, epochs)))
        return order[start % self._count :][:draws].reshape(steps, -1)


class Feeder:
    """Gathers the batches of fits that train together, and puts them on their devices.

    A batch is padded until the devices can share it evenly, and each host gathers only the rows of
    its own devices.

    Args:
        fits: They share their examples. There is one for each of `placement.fits`.
    """

    def __init__(self, fits: Sequence[Fit], placement: "Placement") -> None:
        self._fits, self._placement, self._examples = fits, placement, fits[0].examples
        size, devices = fits[0].config.batch_size, len(placement.devices)
        self._orders = [BatchOrder(len(fit.train), size, fit.config.seed) for fit in fits]
        self._rows = np.minimum(hosts.own_share(-(-size // devices) * devices), size - 1)
        self._resident = None
        if placement.keeps_examples:
            self._resident = jax.device_put(self._examples.stack(), placement.replicated)

    def batches(self, steps: Sequence[range]) -> Iterable[tuple[Batch, np.ndarray]]:
        """Yields (fit, step, row, ...) batches for each fit's `steps`, and how many count."""
        import grain

        per_dispatch = self._placement.steps_per_dispatch

        def dispatch(offset: int) -> tuple[Batch, np.ndarray]:
            positions, classes = [], []
            for fit, order, span in zip(self._fits, self._orders, steps, strict=True):
                draws = order(span.start + offset, per_dispatch)[:, self._rows]
                positions.append(fit.train[draws])
                classes.append(fit.targets[draws])
            counts = np.clip([len(span) - offset for span in steps], 0, per_dispatch)
            batch = Batch(self._gather(np.array(positions, np.int32)), self._put(np.array(classes)))
            return batch, counts.astype(np.int32)

        # Gathering from memory for a CPU takes less time than handing the work to a thread.
        is_slow = self._examples.on_disk or self._placement.devices[0].platform != "cpu"
        options = grain.ReadOptions(num_threads=2 * is_slow, prefetch_buffer_size=2 * is_slow)
        offsets = grain.MapDataset.range(0, max(map(len, steps)), per_dispatch)
        return offsets.map(dispatch).to_iter_dataset(options)

    def _gather(self, positions: np.ndarray) -> jax.Array:
        if self._resident is not None:
            return _take(self._resident, positions)
        signals = self._examples.stack(positions.ravel())
        return self._put(signals.reshape(*positions.shape, *signals.shape[1:]))

    def _put(self, array: np.ndarray) -> jax.Array:
        return jax.make_array_from_process_local_data(self._placement.by_row, array)


@jax.jit
def _take(examples: jax.Array, positions: jax.Array) -> jax.Array:
    return examples[positions]
