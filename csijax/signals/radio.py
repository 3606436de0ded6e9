"""Finding and undoing the faults of a radio that would pass for motion, from one recording alone.

Each repair acts only where its fault is present. All compute with `Packets.xp`, and no shape
depends on a value, so an exported model repairs in the same way. Distances between packets are
mean squared differences of their amplitudes, after each packet is scaled to a mean of 1.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.signals.resampling import Array, Packets

_TINY = 1e-12
_QUARTER = np.pi / 2
_FEWEST_PACKETS = 32
_LEAST_DISTANCE = 1e-6  # keeps ratios finite where packets repeat

_MOST_STATES = 4
_STATE_CONTRAST = 8  # how much nearer a packet is to its own state than to the packet before
_STATE_GAIN = 2  # how much nearer successive packets must be without the states

_NEIGHBOURHOOD = 4  # steps on each side, which show how fast the channel changes just then
_SPIKE_CONTRAST, _SMALLEST_SPIKE = 8, 1e-3
_JUMP_CONTRAST, _JUMP_SHARPNESS, _SMALLEST_JUMP = 25, 8, 1e-2


def find_faults(capture: Capture) -> Mapping[str, float]:
    """Finds the radio's faults, and gives the share of the packets that each one affects.

    The names are "transmit states", "spikes", "jumps" and "quarter turns". A clean capture has
    none. The capture needs timestamps or a rate.
    """
    packets = Packets.of(capture)
    _, counts = _repair(packets)
    return {name: float(count / packets.count) for name, count in counts.items() if count}


def repair(packets: Packets) -> Packets:
    """Undoes the faults that `find_faults` finds. Clean packets come back as the same object."""
    return _repair(packets)[0]


def _repair(packets: Packets) -> tuple[Packets, dict[str, Array]]:
    counts: dict[str, Array] = {}
    if packets.quantity != "channel":
        return packets, counts
    series = _Series(packets)
    for name, step in _REPAIRS.items():
        csi, counts[name] = step(series)
        if csi is not series.csi:
            series = _Series(dataclasses.replace(packets, csi=csi))
    return series.packets, counts


class _Series:
    """One receiver's packets, with what several repairs need of them.

    Attributes:
        shapes: (time, stream): each packet's amplitudes, scaled to a mean of 1.
        is_judged: (time,): false for padding, and throughout a recording too short to judge.
    """

    def __init__(self, packets: Packets) -> None:
        self.packets, self.xp, self.csi = packets, packets.xp, packets.csi
        self.positions = self.xp.arange(self.csi.shape[0])
        self.is_judged = (self.positions < packets.count) & (packets.count >= _FEWEST_PACKETS)
        amplitudes = self.xp.abs(self.csi).reshape(self.csi.shape[0], -1)
        self.gains = self.xp.maximum(amplitudes.mean(axis=1), _TINY)
        self.shapes = amplitudes / self.gains[:, None]

    def shifted(self, values: Array, by: Array) -> Array:
        """Each packet's value from `by` packets later, mirrored at the ends."""
        last = self.packets.count - 1
        return values[self.xp.abs(last - self.xp.abs(last - self.positions - by)).clip(0, last)]

    def distances(self, shapes: Array, lag: int = 1) -> Array:
        """(time,): each packet's distance from the one `lag` before it."""
        change = shapes - self.shifted(shapes, -lag)
        return self.xp.einsum("ts,ts->t", change, change) / shapes.shape[1] + _LEAST_DISTANCE

    def count(self, condition: Array) -> Array:
        return (condition & self.is_judged).sum()

    @functools.cached_property
    def earlier(self) -> dict[int, Array]:
        """`distances` of the shapes, by lag."""
        return {lag: self.distances(self.shapes, lag) for lag in range(1, _MOST_STATES + 1)}

    @property
    def steps(self) -> Array:
        return self.earlier[1]

    @functools.cached_property
    def nearby_steps(self) -> Array:
        """(rank, time): the steps around each packet, in ascending order."""
        around = np.arange(-_NEIGHBOURHOOD, _NEIGHBOURHOOD + 1)[:, None]
        return self.xp.sort(self.shifted(self.steps, around), axis=0)


def _merge_states(series: _Series) -> tuple[Array, Array]:
    """A router with several antennas may send each packet with one of a few antenna patterns.

    The packets are clustered. If successive packets are far nearer once the clusters are made
    alike, the clusters are the router's states: a body does not jump back and forth.
    """
    xp, packets = series.xp, series.packets
    unchanged = series.csi, xp.zeros((), int)
    nearest = xp.stack(list(series.earlier.values())).min(axis=0)
    returning = series.count(series.steps > _STATE_CONTRAST * nearest)

    def cluster() -> tuple[Array, Array]:
        choices = [_cluster(series, count) for count in range(2, _MOST_STATES + 1)]
        residuals = [series.shapes - member @ _means(series.shapes, member) for member in choices]
        # Square roots, so that a few spikes do not decide.
        steps = xp.stack([series.steps, *map(series.distances, residuals)]) ** 0.5
        before, roughness = (steps[rows] @ series.is_judged for rows in (0, slice(1, None)))
        # The fewest clusters that do nearly as well as any: further ones would take up motion.
        fewest = (roughness < 1.2 * roughness.min()).argmax()
        is_present = _STATE_GAIN * roughness[fewest] < before
        membership = xp.stack(choices)[fewest]
        return packets.when(is_present, lambda: _as_commonest(series, membership), unchanged)

    return packets.when(8 * returning > packets.count, cluster, unchanged)


def _cluster(series: _Series, count: int) -> Array:
    """(time, state): k-means as one-hot rows, with `count` of the states in use."""
    xp, shapes = series.xp, series.shapes

    def distances(centres: Array) -> Array:
        return (centres**2).sum(axis=1) - 2 * shapes @ centres.T + (shapes**2).sum(axis=1)[:, None]

    # Each start is far from those before, but not the farthest packet, which may be a spike.
    starts = [shapes[series.packets.count // 2]]
    for _ in range(count - 1):
        nearest = xp.where(series.is_judged, distances(xp.stack(starts)).min(axis=1), -1)
        starts.append(shapes[xp.argsort(-nearest, stable=True)[series.packets.count // 20]])
    centres = xp.stack(starts)
    for _ in range(4):
        is_member = distances(centres).argmin(axis=1)[:, None] == np.arange(_MOST_STATES)
        membership = (is_member & series.is_judged[:, None]).astype(np.float32)
        centres = _means(shapes, membership)[:count]
    return membership


def _means(values: Array, membership: Array) -> Array:
    """(state, stream): the mean of (time, ...) values in each state."""
    sums = membership.T @ values.reshape(values.shape[0], -1)
    return sums / membership.sum(axis=0).clip(1)[:, None]


def _as_commonest(series: _Series, membership: Array) -> tuple[Array, Array]:
    """Scales and turns each state's packets so that their mean is that of the commonest state."""
    xp, shape = series.xp, (-1, *series.csi.shape[1:])
    states = membership.argmax(axis=1)
    patterns = _means(series.shapes, membership).reshape(shape)
    if xp.iscomplexobj(series.csi):
        # Phase differences within a packet are free of the packet's own random offset.
        csi = series.shapes.reshape(shape) * xp.exp(1j * xp.angle(series.csi))
        first = csi[:, :, :1, :1]
        across = csi * first.conj()
        # Quarter turns would cancel in the mean, so each state's first packet sets them.
        match = (across * across[membership.argmax(axis=0)[states]].conj()).sum(1, keepdims=True)
        across *= _undoing(xp, xp.round(xp.angle(match) / _QUARTER).astype(int))
        across = _means(across, membership).reshape(shape)
        along = _means(first * xp.roll(first, 1, axis=1).conj(), membership)[..., None, None]
        patterns = patterns * xp.exp(1j * (xp.angle(across) + xp.angle(along).cumsum(axis=1)))
    sizes = membership.sum(axis=0)
    ratios = _ratio(patterns[sizes.argmax()], patterns)[states]
    return series.csi * ratios, (sizes.sum() - sizes.max()).astype(int)


def _ratio(wanted: Array, found: Array) -> Array:
    """`wanted / found` for values near 1, held back where a subcarrier has faded into noise."""
    return (wanted * found.conj() + 1e-3) / (abs(found) ** 2 + 1e-3)


def _replace_spikes(series: _Series) -> tuple[Array, Array]:
    """Interference damages a packet or two. They are replaced by the packet before them."""
    xp, back = series.xp, series.earlier
    height = xp.minimum(back[2], series.shifted(back[2], 2))
    # The three largest steps may be the spike's own.
    usual = xp.maximum(series.nearby_steps[-4], series.shifted(back[4], 2))
    is_spike = (height > _SPIKE_CONTRAST * usual) & (height > _SMALLEST_SPIKE)
    # A swing of the body also returns, but it has no sharp edge.
    is_spike &= xp.maximum(back[1], series.shifted(back[1], 1)) > _SPIKE_CONTRAST * usual

    def replaced() -> Array:
        return series.shifted(series.csi, is_spike * (-1 - series.shifted(is_spike, -1)))

    count = series.count(is_spike)
    return series.packets.when(count > 0, replaced, series.csi), count


def _bridge_jumps(series: _Series) -> tuple[Array, Array]:
    """A receiver changes to another antenna, or steps one antenna's gain, between two packets.

    The later packets are scaled and turned so that they continue the earlier ones.
    """
    xp, steps = series.xp, series.steps
    beside = xp.maximum(series.shifted(steps, -1), series.shifted(steps, 1))
    least = xp.maximum(
        _JUMP_CONTRAST * series.nearby_steps[_NEIGHBOURHOOD], _JUMP_SHARPNESS * beside
    )
    is_jump = (steps > least) & (steps > _SMALLEST_JUMP) & series.is_judged
    # A body, a lost packet or a burst of junk may do as much, but less to whole antennas' levels.
    levels = series.shapes.reshape(*series.csi.shape[:2], -1).mean(axis=1)
    is_jump &= series.distances(levels) > steps / 3

    def bridged() -> Array:
        csi = series.csi / series.gains[:, None, None, None]
        ratios = xp.where(is_jump[:, None, None, None], _ratio(series.shifted(csi, -1), csi), 1)
        return series.csi * ratios.cumprod(axis=0)

    return series.packets.when(is_jump.any(), bridged, series.csi), is_jump.sum()


def _undo_quarter_turns(series: _Series) -> tuple[Array, Array]:
    """Some radios turn each antenna's phase by a random multiple of 90° in every packet.

    An antenna has this fault if its phase against the first antenna often changes from one packet
    to the next by very nearly such a turn, and at other times hardly at all.
    """
    xp, csi = series.xp, series.csi
    is_turned = xp.zeros_like(series.is_judged)
    for axis, others in ((2, (1, 3)), (3, (1, 2))):
        if csi.shape[axis] == 1 or not xp.iscomplexobj(csi):
            continue
        relative = csi / series.gains[:, None, None, None]
        relative = relative * relative.take(np.array([0]), axis=axis).conj()
        change = (relative * series.shifted(relative, -1).conj()).sum(others, keepdims=True)
        quarters = xp.angle(change) / _QUARTER
        is_judged = (series.is_judged & (series.positions > 0))[:, None, None, None]
        turns = xp.round(quarters).astype(int) * is_judged
        # Under motion alone, this has a mean of about 0 and a variance of 1/2.
        nearness = xp.cos(2 * np.pi * quarters) * is_judged
        turned, evidence = (turns != 0).sum(axis=0), (nearness * (turns != 0)).sum(axis=0)
        is_present = (evidence > 3 * xp.sqrt(turned)) & (evidence > turned / 4)
        # A steady Doppler shift of a quarter of the packet rate never rests.
        is_present &= (nearness * (turns == 0)).sum(axis=0) > turned / 20
        turns = (turns * is_present).cumsum(axis=0) % 4
        undo = _undoing(xp, turns)
        csi = series.packets.when(is_present.any(), functools.partial(xp.multiply, csi, undo), csi)
        is_turned |= turns.any(axis=(1, 2, 3))
    return csi, series.count(is_turned)


def _undoing(xp: Any, quarter_turns: Array) -> Array:
    return xp.asarray([1, -1j, -1, 1j], np.complex64)[quarter_turns % 4]


# Amplitudes first: states and jumps change the phase between antennas too.
_REPAIRS = {
    "transmit states": _merge_states,
    "spikes": _replace_spikes,
    "jumps": _bridge_jumps,
    "quarter turns": _undo_quarter_turns,
}
