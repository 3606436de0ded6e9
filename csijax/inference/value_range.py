"""Telling linear amplitudes from decibels, z-scores and amplitudes at another gain."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.captures.packets import take
from csijax.errors import InputError

_Form = Literal["amplitudes", "signed", "min-max"]

_FORMS = {
    "amplitudes": "amplitudes",
    "signed": "signed values (such as z-scores, phases or dBm)",
    "min-max": "values scaled to run from 0 to 1",
}
_REMEDY = (
    "Give the amplitudes as they were given for training, or try anyway with `other_hardware=True`."
)
_SAMPLED_PACKETS = 128
_SIGNED_SHARE = 0.1  # Filtered amplitudes dip below 0 now and then.
_MOST_DECIBELS = 100
# How far a recording may lie outside the ranges of training, as a factor.
_LEVEL_MARGIN = 2.5
_HEADROOM_MARGIN = 1.5


@dataclasses.dataclass(frozen=True)
class ValueRange:
    """The scale of one receiver's values in training.

    The defaults describe any linear amplitudes, for a stored model that has no such record.

    Attributes:
        forms: Those that occurred.
        levels: The lowest, usual and highest of the recordings' mean amplitudes.
        headrooms: The lowest and highest share by which a recording's 99th percentile exceeds its
            median. A gain leaves it unchanged, and in decibels it is several times smaller.
    """

    forms: Sequence[_Form] = ("amplitudes",)
    levels: Sequence[float] | None = None
    headrooms: Sequence[float] = (0.2, 10.0)

    @classmethod
    def of(cls, captures: Sequence[Capture]) -> "ValueRange":
        samples = [_sample(capture) for capture in captures]
        levels = [np.abs(sample).mean(dtype=float) for sample in samples]
        headrooms = list(map(_headroom, samples))
        return cls(
            sorted({_form(capture.csi) for capture in captures}),
            np.quantile(levels, [0, 0.5, 1]).tolist(),
            [min(headrooms), max(headrooms)],
        )

    def conform(self, capture: Capture, is_linear: bool) -> Capture:
        """`capture` on the scale of training: itself, rescaled, or converted from decibels.

        Args:
            is_linear: Whether it is known to be, as it came from complex values.
        """
        if (form := _form(capture.csi)) not in self.forms:
            raise InputError(
                f"it holds {_FORMS[form]}, and the model was trained on "
                f"{_FORMS[self.forms[0]]}. {_REMEDY}"
            )
        sample = _sample(capture)
        level, headroom = np.abs(sample).mean(dtype=float), _headroom(sample)
        is_flatter = headroom < self.headrooms[0] / _HEADROOM_MARGIN
        is_peakier = headroom > self.headrooms[1] * _HEADROOM_MARGIN
        if not is_linear and is_flatter and level > 1 and capture.csi.max() < _MOST_DECIBELS:
            # Converted only if no other reading fits: a flat channel can look like decibels too.
            if not self._has_level(level) and self._has_level(np.mean(10 ** (sample / 20))):
                return dataclasses.replace(capture, csi=10 ** (capture.csi / 20))
            raise InputError(
                "its values vary as little as decibels do, and the model was trained on linear "
                f"amplitudes, which are 10 ** (decibels / 20). {_REMEDY}"
            )
        if self.levels is None or self._has_level(level):
            return capture
        if not is_linear and (is_flatter or is_peakier):
            raise InputError(
                f"its values lie around {level:.3g} and those of training around "
                f"{self.levels[1]:.3g}, and they differ by more than a gain. {_REMEDY}"
            )
        return dataclasses.replace(capture, csi=capture.csi * float(self.levels[1] / level))

    def _has_level(self, level: float) -> bool:
        if self.levels is None or not level:
            return True
        return self.levels[0] / _LEVEL_MARGIN <= level <= self.levels[-1] * _LEVEL_MARGIN


def _sample(capture: Capture) -> np.ndarray:
    """Some of the packets, without the junk that would distort their range."""
    return occupied(take(capture, slice(None, None, 1 + len(capture.csi) // _SAMPLED_PACKETS))).csi


def _form(csi: np.ndarray) -> _Form:
    if np.iscomplexobj(csi):
        return "amplitudes"
    if np.mean(csi < 0) > _SIGNED_SHARE:
        return "signed"
    return "min-max" if csi.min() == 0 and abs(csi.max() - 1) < 1e-6 else "amplitudes"


def _headroom(values: np.ndarray) -> float:
    median, peak = np.quantile(np.abs(values), [0.5, 0.99])
    return float(peak / median - 1) if median else 0.0
