"""Deciding how a machine shares out the fits of one network."""

import dataclasses
import functools
import math
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from csijax.training.machine import usable_cores, usable_memory
from csijax.training.runtime import Runtime

_MEMORY_SHARE = 0.5  # for the steps; the rest is for examples, batches and testing
_RESIDENT_SHARE = 0.2
_LARGE_FLOPS = 2e10  # a step of this size keeps all cores, or a whole accelerator, busy
_MOST_VECTORIZED = 64
_MOST_STEPS_PER_DISPATCH = 64
_DISPATCH_SHARE = 0.02  # of an accelerator's memory
_CPU_DISPATCH_BYTES = 1 << 24


@dataclasses.dataclass(frozen=True)
class StepCost:
    """Estimates for one update: its bytes at their peak, its batch's bytes, and its arithmetic."""

    memory: int
    batch: int
    flops: float


@dataclasses.dataclass(frozen=True)
class Placement:
    """Where one thread trains.

    Attributes:
        devices: Those that divide each batch among them, host after host.
        fits: The number that train together under `jax.vmap`.
        one_core: Whether the step is compiled for a single CPU core.
        keeps_examples: Whether all examples stay on the device, which then gathers the batches.
    """

    devices: tuple[Any, ...]
    fits: int = 1
    steps_per_dispatch: int = 1
    one_core: bool = False
    keeps_examples: bool = dataclasses.field(default=False, compare=False)

    @property
    def local_devices(self) -> list[Any]:
        return [device for device in self.devices if device.process_index == jax.process_index()]

    @functools.cached_property
    def replicated(self) -> NamedSharding:
        return NamedSharding(Mesh(np.array(self.devices), ("batch",)), PartitionSpec())

    @functools.cached_property
    def by_row(self) -> NamedSharding:
        """Divides (fit, step, row, ...) batches among the devices."""
        return self.replicated.update(spec=PartitionSpec(None, None, "batch"))


def place_fits(
    count: int, cost: StepCost, example_bytes: float, runtime: Runtime
) -> list[Placement]:
    """Gives a placement for each thread that is to work through `count` fits.

    It depends on the machine and on nothing that a resumed run would find changed, so that such a
    run rounds as an undisturbed one does.
    """
    devices = tuple(sorted(jax.devices(), key=lambda device: device.process_index))
    is_cpu, memory = devices[0].platform == "cpu", usable_memory(jax.local_devices()[0])
    vectorizes = not is_cpu if runtime.vectorize is None else runtime.vectorize
    room = int(_MEMORY_SHARE * memory // cost.memory)
    is_large, most = cost.flops > _LARGE_FLOPS, min(count, runtime.parallel_fits or count)

    def placement(devices: tuple[Any, ...], fits: int = 1, one_core: bool = False) -> Placement:
        budget = _DISPATCH_SHARE * memory if vectorizes else _CPU_DISPATCH_BYTES
        steps = (
            1 if is_large else np.clip(budget // (fits * cost.batch), 1, _MOST_STEPS_PER_DISPATCH)
        )
        fits_on_device = len(devices) == 1 and example_bytes < _RESIDENT_SHARE * memory
        steps = runtime.steps_per_dispatch or int(steps)
        return Placement(devices, fits, steps, one_core, vectorizes and fits_on_device)

    if most == 1 or jax.process_count() > 1 or not room or (is_large and most < len(devices)):
        return [placement(devices)]
    if vectorizes or len(devices) > 1:
        used = devices[:most]
        limit = min(room, _MOST_VECTORIZED, most // len(used)) if vectorizes and not is_large else 1
        # Groups of equal size, so that one compiled program serves all.
        rounds = math.ceil(count / len(used) / limit)
        return [placement((device,), math.ceil(count / len(used) / rounds)) for device in used]
    cores = usable_cores()
    if is_large and not runtime.parallel_fits:
        return [placement(devices)]
    # With three fits on two cores, three threads end sooner than two that leave the last alone.
    threads = min(most, room, math.ceil(count / max(1, count // cores)) if cores > 1 else 1)
    return [placement(devices, one_core=threads > 1 and 2 * threads > cores)] * threads
