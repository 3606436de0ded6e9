"""`Packets` for `jax.export`, where a recording's length is a traced value."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from csijax.captures.gaps import MICROSECONDS
from csijax.signals.resampling import Array, Packets


@dataclasses.dataclass(frozen=True)
class PaddedPackets(Packets):
    """The first `count` rows are packets, and the other rows repeat the last packet's time.

    Times are whole microseconds, as float32 seconds are too coarse to pick the same packets.

    Attributes:
        lowest_rate: A bound on the packets per second, from which arrays get their sizes.
    """

    xp: ClassVar[Any] = jnp
    second: ClassVar[int] = MICROSECONDS

    lowest_rate: float

    def locate(self, samples: Array, offsets: Array, count: Array, span: Array) -> Array:
        intervals, last = jnp.maximum(count - 1, 1), self.count - 1
        step, rest = jnp.divmod(span, intervals)
        fraction = samples * (rest / intervals) + offsets * (span / intervals)
        whole = samples * step + jnp.floor(fraction).astype(jnp.int32)

        def narrow(turn: Array, before: Array) -> Array:
            later = jnp.minimum(before + (1 << (31 - turn)), last)
            return jnp.where(self.times[later] <= whole, later, before)

        # A binary search, as jnp.searchsorted takes no array of a symbolic length.
        before = jax.lax.fori_loop(jax.lax.clz(last), 32, narrow, jnp.zeros_like(whole))
        gap = self.times[jnp.minimum(before + 1, last)] - self.times[before]
        share = (whole - self.times[before] + fraction % 1) / jnp.maximum(gap, 1)
        return before, jnp.where(gap > 0, jnp.maximum(share, 0), 0)

    def mean(self, term: Callable[[Array], Array], count: Array) -> Array:
        one = jax.jit(lambda number: term(number[None])[0])
        zeros = jnp.zeros_like(one.eval_shape(jnp.int32(0)))
        return jax.lax.fori_loop(jnp.int32(0), count, lambda i, sum: sum + one(i), zeros) / count

    def numbers(self, count: Array, rate: float) -> Array:
        return jnp.arange(self.csi.shape[0] * math.ceil(rate / self.lowest_rate) + 1)

    def mask(self, array: Array, count: Array) -> Array:
        return jax.lax.broadcasted_iota(jnp.int32, array.shape, 0) < count

    def when(self, condition: Array, function: Callable[[], Any], otherwise: Any) -> Any:
        return jax.lax.cond(condition, function, lambda: otherwise)

    def at_length(self, function: Callable[[int], Array], lengths: list[int], size: Array) -> Array:
        shortest, *longer = lengths
        if not longer:
            return function(shortest)
        # This becomes a constant with the input's shape, so XLA compiles no needless branch.
        may_be_longer = jnp.asarray(3 * self.csi.shape[0]) >= shortest
        return jax.lax.cond(
            may_be_longer & (size >= shortest),
            lambda: self.at_length(function, longer, size),
            functools.partial(function, shortest),
        )
