"""The default recipe's view of a recording: how it moves, and not where."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.errors import InputError, require_not_negative, require_positive
from csijax.signals import channel, motion
from csijax.signals.velocity import velocity_features

MAX_SAMPLES = 13_000

_FREQUENCIES = np.array([0.25, 0.5, 1, 2, 3.2, 5, 8, 13, 21, 34, 55], np.float32)
_LAG_SECONDS = 2.0 ** np.arange(8) / 60
_POWER_FLOOR = 2e-9
# Recordings are mirrored to one of these: the filters do not wrap, and few lengths are compiled.
_LENGTHS = 256 << np.arange(7)


@dataclasses.dataclass(frozen=True)
class Motion:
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
    """

    frames: int = 64
    smooth: int = 14
    components: int = 8
    centering: float = 0.5
    phase: bool = True
    doppler: bool = True
    lags: bool = True
    direction: bool = True

    def __post_init__(self) -> None:
        require_positive(self, "frames", "smooth", "components")
        require_not_negative(self, "centering")
        if not (self.doppler or self.lags):
            raise InputError("Without doppler and lags no feature is left. Keep one of them.")

    def __call__(self, captures: Sequence[Capture]) -> np.ndarray:
        return np.concatenate([self._receiver(capture) for capture in captures], axis=1)[None]

    def of_even_samples(
        self,
        samples: Callable[[jax.Array], jax.Array],
        count: jax.Array,
        most: int,
        subcarriers: np.ndarray,
        rate: jax.Array,
    ) -> jax.Array:
        """One receiver's (frames, feature), in JAX alone and for `jax.export`.

        Args:
            samples: Gives the (number, subcarrier, rx, tx) packets for numbers below `count`.
            count: Of evenly spaced packets, from 2 to `MAX_SAMPLES`.
            most: A bound on `count`, which may be symbolic. No longer length is compiled.
        """
        lags = _lags(jnp, rate, count)

        def at_length(length: int) -> jax.Array:
            csi = samples(_mirrored(jnp, length, count)).reshape(length, len(subcarriers), -1)
            return _features(self, csi, subcarriers.astype(np.float32), rate, lags, count)

        def from_class(number: int) -> jax.Array:
            own = functools.partial(at_length, int(_LENGTHS[number]))
            if number + 1 == len(_LENGTHS):
                return own()
            # A scalar that becomes a constant with the input's shape, so XLA drops the branch.
            may_be_longer = jnp.asarray(_with_room(most)) >= _LENGTHS[number]
            is_longer = may_be_longer & (_length_class(count) > number)
            return jax.lax.cond(is_longer, lambda: from_class(number + 1), own)

        return from_class(0)

    def _receiver(self, capture: Capture) -> np.ndarray:
        if capture.quantity == "velocity":
            return velocity_features(capture)
        capture = occupied(capture)
        packets, rate = _even_packets(capture.times)
        count = len(packets)
        packets = packets[_mirrored(np, _LENGTHS[_length_class(count)], count)]
        csi = capture.csi.reshape(*capture.csi.shape[:2], -1)[packets]
        subcarriers = capture.subcarriers.astype(np.float32)
        lags = _lags(np, rate, count)
        return np.asarray(_repeatable_features(self, csi, subcarriers, rate, lags, count))


def _length_class(count: Any) -> Any:
    """The position of the first of `_LENGTHS` that leaves room around `count` samples."""
    return (_with_room(count) >= _LENGTHS).sum()


def _with_room(count: Any) -> Any:
    return 5 * count // 4


def _mirrored(xp: ModuleType, length: int, count: Any) -> Any:
    """`length` indices, with 0 to `count` in the middle and reflections around. `xp`: np or jnp."""
    position = (xp.arange(length) - (length - count) // 2) % (2 * count)
    return xp.minimum(position, 2 * count - 1 - position)


def _lags(xp: ModuleType, rate: Any, count: Any) -> Any:
    return xp.clip(xp.round(_LAG_SECONDS * rate), 1, xp.maximum(1, count // 3)).astype(np.int32)


def _even_packets(times: np.ndarray) -> tuple[np.ndarray, float]:
    """The packet nearest to each time of an even grid, and the grid's rate.

    Packets are picked and not blended, as each has a phase error of its own.
    """
    if times[-1] == 0:
        return np.zeros(1, np.intp), 1.0
    # The usual interval, unless packets come in bursts.
    interval = max(np.median(np.diff(times)), times[-1] / len(times) / 2)
    count = int(np.clip(round(times[-1] / interval) + 1, 2, MAX_SAMPLES))
    nearest = np.interp(np.linspace(0, times[-1], count), times, np.arange(len(times))).round()
    return nearest.astype(np.intp), float((count - 1) / times[-1])


def _features(
    settings: Motion,
    csi: jax.Array,
    subcarriers: jax.Array | np.ndarray,
    rate: jax.Array,
    lags: jax.Array,
    count: jax.Array,
) -> jax.Array:
    """(frames, feature) of the `count` samples in the middle of `csi`."""
    pooling = _pooling(len(csi), count, settings.frames)

    def log_frames(power: jax.Array) -> jax.Array:
        return jnp.log(jnp.matmul(pooling, power, precision="highest") + _POWER_FLOOR)

    def powers_and_direction(view: jax.Array) -> tuple[list[jax.Array], jax.Array]:
        smooth = channel.smooth_components(view, settings.smooth).reshape(len(view), -1)
        signal = motion.principal_components(smooth, settings.components) / view[0].size ** 0.5
        approach = retreat = motion.doppler_spectrum(signal, rate, _FREQUENCIES)
        if jnp.iscomplexobj(signal):
            retreat = motion.doppler_spectrum(signal, rate, -_FREQUENCIES)
        powers = [log_frames(motion.motion_energy(signal, lags))] if settings.lags else []
        powers += [log_frames(approach + retreat)] if settings.doppler else []
        return powers, log_frames(approach) - log_frames(retreat)

    csi = channel.normalize_gain(csi)
    amplitude_powers, direction = powers_and_direction(jnp.abs(csi))
    # Without phase the amplitudes stand in, so that any mix of hardware gives one shape.
    complex_powers = amplitude_powers
    if settings.phase and jnp.iscomplexobj(csi):
        complex_powers, direction = powers_and_direction(channel.sanitize_phase(csi, subcarriers))
    levels = jnp.concatenate(amplitude_powers + complex_powers, axis=1)
    levels -= settings.centering * levels.mean()
    return jnp.concatenate([levels, direction], axis=1) if settings.direction else levels


# On several threads, the last bits of XLA's Fourier transform differ from call to call.
_repeatable_features = jax.jit(
    _features, static_argnums=0, compiler_options={"xla_cpu_multi_thread_eigen": False}
)


def _pooling(length: int, count: jax.Array, frames: int) -> jax.Array:
    """(frames, length): triangular means over the `count` samples in the middle."""
    sample = jnp.arange(length) - (length - count) // 2
    centres = (jnp.arange(frames)[:, None] + 0.5) * count / frames - 0.5
    weights = jnp.maximum(0, 1 - jnp.abs(sample - centres) / jnp.maximum(count / frames, 1))
    weights *= (sample >= 0) & (sample < count)
    return weights / weights.sum(axis=1, keepdims=True)
