"""Labelling the movements of a long capture."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.packets import take, without_gaps
from csijax.errors import InputError
from csijax.inference.heads.novelty import Novelty
from csijax.inference.predictor import UNKNOWN, Predictor
from csijax.signals.activity import LOWEST_RATE, Movement
from csijax.signals.detection.context import as_recording, without_strays

_log = logging.getLogger(__name__)


_SHORTEST_PIECE = 6.0  # seconds
_PACKETS_CHECKED = 256


@dataclasses.dataclass(frozen=True)
class Event:
    """A movement or a state, and its class. Times are seconds from the first packet.

    Attributes:
        end: Infinite for a state that `watch` has just seen begin.
        activity: The class, or "unknown" for a movement unlike those of training.
        confidence: The probability of `nearest`.
        nearest: The likeliest class, also of an unknown movement. Empty if there is no telling.
        found: When enough packets had come to report it.
        probabilities: By class.
    """

    start: float
    end: float
    activity: str
    confidence: float
    nearest: str
    found: float
    probabilities: Mapping[str, float] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def label(self) -> str:
        """The same as `activity`."""
        return self.activity


class Labeller:
    """Labels one recording's movements, in order.

    Attributes:
        seconds: The length to which a movement is padded with stillness.
        longest: The length of the pieces into which lasting motion is cut.
    """

    def __init__(self, predictor: Predictor) -> None:
        expected = predictor.expected
        usual = expected.seconds if expected else 0.0
        is_trimmed = bool(expected and expected.trimmed)
        self.seconds = 0.0 if is_trimmed else usual
        # Trimmed recordings differ more in length.
        self.longest = max(_SHORTEST_PIECE, usual * (3 if is_trimmed else 1.5))
        self._predictor = predictor
        self._since = -math.inf

    def check(self, captures: Sequence[Capture], window: bool) -> None:
        """Refuses what the model cannot use, even if nothing ever moves in it."""
        samples = [without_gaps(_middle(capture), 1.0) for capture in captures]
        times, expected = samples[0].times, self._predictor.expected
        if expected and len(times) < _PACKETS_CHECKED:  # A stream's first burst hides its rate.
            samples = [dataclasses.replace(s, timestamps=None, rate=expected.rate) for s in samples]
        self._predictor.conform(samples)
        if (rate := (len(times) - 1) / times[-1]) < LOWEST_RATE and not window:
            _log.warning(
                "The capture has %.1f packets a second. Below %d, movements are missed.",
                *(rate, LOWEST_RATE),
            )

    def __call__(self, captures: Sequence[Capture], movement: Movement) -> Event:
        """`captures` have timestamps on the clock of `movement`."""
        since, self._since = self._since, movement.end
        event = Event(movement.start, movement.end, UNKNOWN, 0.0, "", movement.found)
        try:
            cuts = [as_recording(capture, movement, self.seconds, since) for capture in captures]
            examples = self._predictor.examples(list(map(without_strays, cuts)))
        except InputError as error:
            _log.warning("The movement at %.1f s cannot be labelled: %s", movement.start, error)
            return event
        return dataclasses.replace(event, **self.verdict(examples))

    def verdict(self, examples: np.ndarray) -> dict[str, Any]:
        """The fields of `Event` that the model decides."""
        prediction = self._predictor.from_examples(examples)
        shares = zip(self._predictor.classes, prediction.probabilities.tolist(), strict=True)
        model = self._predictor.model
        novelty = model.head(Novelty)
        is_novel = novelty and novelty.is_novel(model.embed(examples, np.zeros(len(examples))))[0]
        return {
            "activity": UNKNOWN if is_novel else prediction.label,
            "confidence": prediction.confidence,
            "nearest": prediction.label,
            "probabilities": dict(shares),
        }


def _middle(capture: Capture) -> Capture:
    """Takes some packets away from the ends, where a recorder may be starting or stopping."""
    first = max(0, (len(capture.csi) - _PACKETS_CHECKED) // 2)
    return take(capture, slice(first, first + _PACKETS_CHECKED))
