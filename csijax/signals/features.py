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
# Blocks are mirrored to one of these: the filters do not wrap, and few lengths are compiled.
_LENGTHS = [256 << shift for shift in range(7)]


@dataclasses.dataclass(frozen=True)
class Motion(Exportable):
    """One example of `frames` rows over the whole recording, with each receiver's features.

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

    def __post_init__(self) -> None:
        require_positive(self, "frames", "smooth", "components")
        require_not_negative(self, "centering")
        if not (self.doppler or self.lags):
            raise InputError("Without doppler and lags no feature is left. Keep one of them.")

    def cut(self, receivers: Sequence[Packets]) -> Array:
        views = [
            velocity_features(packets) if packets.quantity == "velocity" else self._view(packets)
            for packets in receivers
        ]
        return receivers[0].xp.concatenate(views, axis=1)[None]

    def _view(self, packets: Packets) -> Array:
        """(frames, feature). A long recording is taken in blocks, each at the full packet rate."""
        packets = radio.repair(packets) if self.repair else packets
        xp, span = packets.xp, packets.times[-1]
        # The usual interval, unless packets come in bursts.
        median = sum(middle_steps(packets.times, packets.count)) / 2
        interval = xp.maximum(median, span / packets.count / 2)
        count = xp.maximum(xp.round(span / interval).astype(int) + 1, 2)
        blocks = -(-count // _LONGEST_BLOCK)
        rate, size = (count - 1) / packets.seconds, count // blocks
        lags = xp.round(_LAG_SECONDS * rate).clip(1, xp.maximum(1, size // 3)).astype(np.int32)
        subcarriers = packets.subcarriers.astype(np.float32)
        powers = _repeatable_powers if xp is np else _powers

        def of_block(block: Array) -> Array:
            def mirrored_to(length: int) -> Array:
                position = (xp.arange(length) - (length - size) // 2) % (2 * size)
                samples = block * size + xp.minimum(position, 2 * size - 1 - position)
                # Packets are picked and not blended, as each has a phase error of its own.
                csi = packets.csi[packets.nearest(samples, count)]
                csi = csi.reshape(length, len(subcarriers), -1)
                return powers(self, csi, subcarriers, rate, lags, size, block, blocks)

            return packets.at_length(mirrored_to, _LENGTHS, 5 * size // 4)

        mean = packets.mean(lambda some: xp.stack(list(map(of_block, some))), blocks)
        return _log_features(self, mean)


def _powers(
    settings: Motion,
    csi: jax.Array,
    subcarriers: np.ndarray,
    rate: jax.Array,
    lags: jax.Array,
    count: jax.Array,
    block: jax.Array,
    blocks: jax.Array,
) -> jax.Array:
    """(frames, power) of the `count` samples in the middle of `csi`, which are one of `blocks`.

    The mean over all blocks is the recording's. The last columns are approach and retreat.
    """
    pool = functools.partial(
        jnp.matmul, _pooling(len(csi), count, settings.frames), precision="highest"
    )

    def powers_and_directions(view: jax.Array) -> tuple[list[jax.Array], list[jax.Array]]:
        smooth = channel.smooth_components(view, settings.smooth).reshape(len(view), -1)
        signal = motion.principal_components(smooth, settings.components) / view[0].size ** 0.5
        approach = retreat = motion.doppler_spectrum(signal, rate, _FREQUENCIES)
        if jnp.iscomplexobj(signal):
            retreat = motion.doppler_spectrum(signal, rate, -_FREQUENCIES)
        powers = [pool(motion.motion_energy(signal, lags))] if settings.lags else []
        powers += [pool(approach + retreat)] if settings.doppler else []
        return powers, [pool(approach), pool(retreat)]

    csi = channel.normalize_gain(csi)
    amplitude_powers, directions = powers_and_directions(jnp.abs(csi))
    # Without phase the amplitudes stand in, so that any mix of hardware gives one shape.
    complex_powers = amplitude_powers
    if settings.phase and jnp.iscomplexobj(csi):
        complex_powers, directions = powers_and_directions(channel.sanitize_phase(csi, subcarriers))
    columns = amplitude_powers + complex_powers + directions
    powers = jnp.concatenate(columns, axis=1)
    frames = (block * settings.frames + jnp.arange(settings.frames)) // blocks
    return jnp.zeros_like(powers).at[frames].add(powers)


# On several threads, the last bits of XLA's Fourier transform differ from call to call.
_repeatable_powers = jit(_powers, static=1, options={"xla_cpu_multi_thread_eigen": False})


@functools.partial(jit, static=1)
def _log_features(settings: Motion, powers: jax.Array) -> jax.Array:
    # Group by group, which fixes the order of the mean's sum and so a stored model's last bits.
    widths = [len(_LAG_SECONDS)] * settings.lags + [len(_FREQUENCIES)] * settings.doppler
    ends = np.cumsum([*widths, *widths, len(_FREQUENCIES)])
    groups = jnp.split(powers, ends, axis=1)
    *logarithms, approach, retreat = (jnp.log(group + _POWER_FLOOR) for group in groups)
    levels = jnp.concatenate(logarithms, axis=1)
    levels -= settings.centering * levels.mean()
    directions = [approach - retreat] if settings.direction else []
    return jnp.concatenate([levels, *directions], axis=1)


def _pooling(length: int, count: jax.Array, frames: int) -> jax.Array:
    """(frames, length): triangular means over the `count` samples in the middle."""
    sample = jnp.arange(length) - (length - count) // 2
    centres = (jnp.arange(frames)[:, None] + 0.5) * count / frames - 0.5
    weights = jnp.maximum(0, 1 - jnp.abs(sample - centres) / jnp.maximum(count / frames, 1))
    weights *= (sample >= 0) & (sample < count)
    return weights / weights.sum(axis=1, keepdims=True)
