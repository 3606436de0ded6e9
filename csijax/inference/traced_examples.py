"""A config's `examples` for one recording in JAX alone, so that `export` can include them.

Training cuts examples in NumPy, whose arrays may have any length. Here lengths are traced values.
"""

import dataclasses
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from csijax.inference.expected_input import CaptureKind
from csijax.signals.examples import Examples, Series, Whole, Windows, liveliest_antenna
from csijax.signals.features import MAX_SAMPLES, Motion
from csijax.signals.streams import even_picks

Score = Callable[[jax.Array], jax.Array]

_MICROSECONDS = 1e6


@dataclasses.dataclass(frozen=True)
class Packets:
    """One receiver's recording, padded to any length.

    Attributes:
        csi: (packet, subcarrier, rx, tx).
        microseconds: Whole numbers, as float32 seconds are too coarse to pick the packets that
            training picked. From 0, and negative for padding.
    """

    csi: jax.Array
    microseconds: jax.Array
    layout: CaptureKind

    @property
    def count(self) -> jax.Array:
        return (self.microseconds >= 0).sum()

    @property
    def span(self) -> jax.Array:
        return self.microseconds.max()

    def locate(self, whole: jax.Array, fraction: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The packet before each time, and the share of the way from it to the next."""
        times, last = self.microseconds, self.count - 1

        def narrow(turn: jax.Array, before: jax.Array) -> jax.Array:
            later = jnp.minimum(before + (1 << (31 - turn)), last)
            return jnp.where(times[later] <= whole, later, before)

        # A binary search, as jnp.searchsorted takes no array of a symbolic length.
        before = jax.lax.fori_loop(jax.lax.clz(last), 32, narrow, jnp.zeros_like(whole))
        gap = times[jnp.minimum(before + 1, last)] - times[before]
        share = (whole - times[before] + fraction) / jnp.maximum(gap, 1)
        return before, jnp.where(gap > 0, jnp.maximum(share, 0), 0)


def is_traceable(examples: Examples, layouts: Sequence[CaptureKind]) -> bool:
    if type(examples) is Motion:
        return all(layout.quantity == "channel" for layout in layouts)
    return type(examples) in (Series, Whole, Windows)


def mean_score(examples: Examples, receivers: Sequence[Packets], score: Score) -> jax.Array:
    """The mean over a recording's examples of what `score` gives for (example, time, channel)."""
    if isinstance(examples, Motion):
        return score(jnp.concatenate([_motion(examples, own) for own in receivers], 1)[None])[0]
    first = receivers[0]
    if isinstance(examples, Series) and examples.one_antenna and first.layout.quantity == "channel":
        is_packet = (first.microseconds >= 0)[:, None, None, None]
        receivers = [dataclasses.replace(first, csi=liveliest_antenna(first.csi, is_packet))]
    span = jnp.stack([own.span for own in receivers]).max()
    if isinstance(examples, Windows):
        return _over_windows(examples, receivers, span, score)
    assert isinstance(examples, Series | Whole)
    samples = jnp.arange(examples.length)
    if isinstance(examples, Whole):
        whole = _amplitudes(receivers, examples.channels, span, len(samples), samples)
        return score(whole[None])[0]
    series = _amplitudes(receivers, examples.count, span, len(samples), samples)
    return score(series.T[:, :, None]).mean(axis=0)


def _motion(motion: Motion, own: Packets) -> jax.Array:
    gaps = jnp.where(own.microseconds[1:] < 0, jnp.nan, jnp.diff(own.microseconds))
    interval = jnp.maximum(_median(gaps, own.count - 1), own.span / own.count / 2)
    count = jnp.clip(jnp.round(own.span / interval).astype(jnp.int32) + 1, 2, MAX_SAMPLES)

    def samples(numbers: jax.Array) -> jax.Array:
        step, rest = jnp.divmod(own.span, count - 1)
        carry, fraction = jnp.divmod(numbers * rest, count - 1)
        before, share = own.locate(numbers * step + carry, fraction / (count - 1))
        is_next = (share > 0.5) | ((share == 0.5) & (before % 2 == 1))  # as NumPy rounds
        return own.csi[before + is_next]

    rate = (count - 1) * _MICROSECONDS / own.span
    most = 2 * own.csi.shape[0] + 1
    return motion.of_even_samples(samples, count, most, np.array(own.layout.occupied), rate)


def _median(values: jax.Array, count: jax.Array) -> jax.Array:
    """Of the `count` values that are not NaN."""
    ordered = jnp.sort(values)
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2


def _over_windows(
    windows: Windows, receivers: Sequence[Packets], span: jax.Array, score: Score
) -> jax.Array:
    length, step = (max(1, round(time * windows.rate)) for time in (windows.seconds, windows.step))
    count = jnp.round(span / (_MICROSECONDS / windows.rate)).astype(jnp.int32) + 1

    def of_window(number: jax.Array) -> jax.Array:
        samples = jnp.minimum(number * step + jnp.arange(length), count - 1)
        return score(_amplitudes(receivers, windows.channels, span, count, samples)[None])[0]

    return _mean(of_window, jnp.maximum(count - length, 0) // step + 1)


def _amplitudes(
    receivers: Sequence[Packets],
    channels: int,
    span: jax.Array,
    count: jax.Array | int,
    samples: jax.Array,
) -> jax.Array:
    """The rows `samples` of `streams.amplitudes`."""
    widths = [int(np.prod(own.csi.shape[1:])) for own in receivers]
    taken, step = even_picks(sum(widths), channels), span / jnp.maximum(count - 1, 1)

    def of_receiver(own: Packets, streams: np.ndarray) -> jax.Array:
        links, subcarriers = np.divmod(streams, own.csi.shape[1])
        rx, tx = np.divmod(links, own.csi.shape[3])
        points = -(-own.count // count)

        def at_point(point: jax.Array) -> jax.Array:
            time = step * (samples + (point - (points - 1) / 2) / points)
            before, share = own.locate(jnp.floor(time).astype(jnp.int32), time % 1)
            pair = jnp.minimum(jnp.stack([before, before + 1]), own.count - 1)
            first, second = jnp.abs(own.csi[pair[..., None], subcarriers, rx, tx])
            return first + share[:, None] * (second - first)

        return _mean(at_point, points)

    starts = np.cumsum([0, *widths])
    parts = [
        of_receiver(own, taken[(start <= taken) & (taken < end)] - start)
        for own, start, end in zip(receivers, starts, starts[1:], strict=False)
    ]
    return jnp.concatenate(parts, axis=1)


def _mean(term: Callable[[jax.Array], jax.Array], count: jax.Array) -> jax.Array:
    zeros = jnp.zeros_like(jax.eval_shape(term, count))
    return jax.lax.fori_loop(0, count, lambda number, total: total + term(number), zeros) / count
