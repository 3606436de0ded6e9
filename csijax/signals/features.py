"""The default recipe's view of a recording: how it moves, and not where."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from csijax.captures.gaps import middle_steps
from csijax.compiling import jit
from csijax.errors import InputError, require_not_negative, require_positive
from csijax.signals import channel, motion, radio
from csijax.signals.examples import Exportable
from csijax.signals.resampling import Array, Packets
from csijax.signals.velocity import velocity_features

_LONGEST_BLOCK = 13_000  # samples
_FREQUENCIES = np.array([0.25, 0.5, 1, 2, 3.2, 5, 8, 13, 21, 34, 55], np.float32)
_LAG_SECONDS = 2.0 ** np.arange(8) / 60
_POWER_FLOOR = 2e-9
_STREAMS_A_VIEW = 3
_PACE_RANGE = 0.25  # as a logarithm: views are 0.78 to 1.28 times as fast as the recording
# Blocks are mirrored to one of these: the filters do not wrap, and few lengths are compiled.
_LENGTHS = [256 << shift for shift in range(7)]


@dataclasses.dataclass(frozen=True)
class Motion(Exportable):
    """Examples of `frames` rows over the whole recording, with each receiver's features.

    The features are logarithms of powers: in Doppler bands, and of the change over several lags.
    They are taken from the amplitudes and, where there is phase, from the complex channel too,
    which also tells approach from retreat. A velocity profile already describes motion, and is only
    pooled.

    Attributes:
        smooth: The terms kept of a cosine transform over the subcarriers.
        components: The principal components kept, which are the recording's own.
        centering: The share of the recording's mean log power that is subtracted. That level
            tells about the activity, but also about the distance from the antennas.
        phase, doppler, lags, direction: Whether to use each ingredient.
        repair: Whether to undo the radio's faults first. See `signals.radio`.
        roots: Whether to add the cube root of every second power. Logarithms show faint motion,
            and roots the shape of the strongest.
        views: The number of examples. The first sees the whole channel. Each other sees only three
            subcarriers, as an antenna in another place would, and at a pace of its own.
            A velocity profile, which is short and so cheap to train on, gets twice as many others.
    """

    frames: int = 64
    smooth: int = 14
    components: int = 8
    centering: float = 0.5
    phase: bool = True
    doppler: bool = True
    lags: bool = True
    direction: bool = True
    repair: bool = False
    roots: bool = False
    views: int = 1

    def __post_init__(self) -> None:
        require_positive(self, "frames", "smooth", "components", "views")
        require_not_negative(self, "centering")
        if not (self.doppler or self.lags):
            raise InputError("Without doppler and lags no feature is left. Keep one of them.")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        return receivers[0].xp.concatenate(list(map(self._features, receivers)), axis=2)

    def _features(self, packets: Packets) -> Array:
        """(view, frame, feature). A long recording is taken in blocks, at the full packet rate."""
        if packets.quantity == "velocity":
            return velocity_features(packets, _paces(2 * self.views - 1))
        packets = radio.repair(packets) if self.repair else packets
        xp, span = packets.xp, packets.times[-1]
        # The usual interval, unless packets come in bursts.
        median = sum(middle_steps(packets.times, packets.count)) / 2
        interval = xp.maximum(median, span / packets.count / 2)
        count = xp.maximum(xp.round(span / interval).astype(int) + 1, 2)
        blocks = -(-count // _LONGEST_BLOCK)
        rates, size = (count - 1) / packets.seconds * _paces(self.views), count // blocks
        lags = xp.round(_LAG_SECONDS * rates[:, None]).clip(1, xp.maximum(1, size // 3))
        rates, lags = rates.astype(np.float32), lags.astype(np.int32)
        subcarriers = packets.subcarriers.astype(np.float32)
        powers = _repeatable_powers if xp is np else _powers

        def of_block(block: Array) -> Array:
            def mirrored_to(length: int) -> Array:
                position = (xp.arange(length) - (length - size) // 2) % (2 * size)
                samples = block * size + xp.minimum(position, 2 * size - 1 - position)
                # Packets are picked and not blended, as each has a phase error of its own.
                csi = packets.csi[packets.nearest(samples, count)]
                csi = csi.reshape(length, len(subcarriers), -1)
                return powers(self, csi, subcarriers, rates, lags, size, block, blocks)

            return packets.at_length(mirrored_to, _LENGTHS, 5 * size // 4)

        mean = packets.mean(lambda some: xp.stack(list(map(of_block, some))), blocks)
        return _log_features(self, mean)


def _powers(
    settings: Motion,
    csi: jax.Array,
    subcarriers: np.ndarray,
    rates: jax.Array,
    lags: jax.Array,
    count: jax.Array,
    block: jax.Array,
    blocks: jax.Array,
) -> jax.Array:
    """(view, frame, power) of the `count` samples in the middle of `csi`: one of `blocks`.

    The mean over all blocks is the recording's. The last columns are approach and retreat.
    """
    pooling = _pooling(len(csi), count, settings.frames)

    def measure(signal: jax.Array, rate: jax.Array, lags: jax.Array) -> jax.Array:
        approach = retreat = motion.doppler_spectrum(signal, rate, _FREQUENCIES)
        if jnp.iscomplexobj(signal):
            retreat = motion.doppler_spectrum(signal, rate, -_FREQUENCIES)
        powers = jnp.vstack([approach.T, retreat.T, motion.motion_energy(signal, lags).T])
        return jnp.matmul(powers, pooling.T, precision="highest").T

    def powers_and_directions(values: jax.Array) -> tuple[list[jax.Array], list[jax.Array]]:
        smooth = channel.smooth_components(values, settings.smooth).reshape(len(values), -1)
        components = motion.principal_components(smooth, settings.components)
        measured = measure(components / values[0].size ** 0.5, rates[0], lags[0])[None]
        if settings.views > 1:
            parts = _partial_views(values, components, settings.views - 1), rates[1:], lags[1:]
            measured = jnp.vstack([measured, jax.lax.map(lambda part: measure(*part), parts)])
        bands = len(_FREQUENCIES)
        approach, retreat, energy = jnp.split(measured, [bands, 2 * bands], axis=2)
        powers = [energy] * settings.lags + [approach + retreat] * settings.doppler
        return powers, [approach, retreat]

    csi = channel.normalize_gain(csi)
    amplitude_powers, directions = powers_and_directions(jnp.abs(csi))
    # Without phase the amplitudes stand in, so that any mix of hardware gives one shape.
    complex_powers = amplitude_powers
    if settings.phase and jnp.iscomplexobj(csi):
        complex_powers, directions = powers_and_directions(channel.sanitize_phase(csi, subcarriers))
    powers = jnp.concatenate(amplitude_powers + complex_powers + directions, axis=2)
    frames = (block * settings.frames + jnp.arange(settings.frames)) // blocks
    return jnp.zeros_like(powers).at[:, frames].add(powers)


def _partial_views(values: jax.Array, components: jax.Array, count: int) -> jax.Array:
    """(view, time, stream): evenly spaced streams, antenna after antenna, without their noise."""
    streams, picked = values.swapaxes(1, 2).reshape(len(values), -1), count * _STREAMS_A_VIEW
    picks = (2 * np.arange(picked) + 1) * streams.shape[1] // (2 * picked)
    denoised = motion.project(streams[:, picks], components) / _STREAMS_A_VIEW**0.5
    return denoised.reshape(len(values), count, -1).swapaxes(0, 1)


def _paces(views: int) -> np.ndarray:
    """How many times as fast each view plays: 1 for the first, then slower and faster in turn."""
    numbers = np.arange(views)
    return np.exp(_PACE_RANGE * (-1) ** numbers * ((numbers + 1) // 2) / max(1, views // 2))


# On several threads, the last bits of XLA's Fourier transform differ from call to call.
_repeatable_powers = jit(_powers, static=1, one_core=True)


@functools.partial(jit, static=1)
def _log_features(settings: Motion, powers: jax.Array) -> jax.Array:
    widths = [len(_LAG_SECONDS)] * settings.lags + [len(_FREQUENCIES)] * settings.doppler
    ends = np.cumsum([*widths, *widths, len(_FREQUENCIES)])
    groups = jnp.split(powers, ends, axis=2)
    *logarithms, approach, retreat = (jnp.log(group + _POWER_FLOOR) for group in groups)
    levels = jnp.concatenate(logarithms, axis=2)
    features = [levels - settings.centering * levels.mean(axis=(1, 2), keepdims=True)]
    features += [approach - retreat] if settings.direction else []
    if settings.roots:
        shares = jax.nn.softmax(levels, axis=(1, 2)) * levels[0].size
        features.append(jnp.cbrt(shares[..., 1::2]))
    return jnp.concatenate(features, axis=2)


def _pooling(length: int, count: jax.Array, frames: int) -> jax.Array:
    """(frames, length): triangular means over the `count` samples in the middle."""
    sample = jnp.arange(length) - (length - count) // 2
    centres = (jnp.arange(frames)[:, None] + 0.5) * count / frames - 0.5
    weights = jnp.maximum(0, 1 - jnp.abs(sample - centres) / jnp.maximum(count / frames, 1))
    weights *= (sample >= 0) & (sample < count)
    return weights / weights.sum(axis=1, keepdims=True)
