"""`find_events`: the movements or the states of a long capture."""

import dataclasses
import logging
import math
import os
from collections.abc import Sequence
from typing import Any

from csijax.captures import Capture
from csijax.errors import wrong_type
from csijax.files import PathLike
from csijax.inference.events import Event, Labeller
from csijax.inference.heads.novelty import Novelty
from csijax.inference.predictor import UNKNOWN, Predictor, PredictorLike, load_predictor
from csijax.inference.states import states_in, window_seconds
from csijax.signals.activity import find_movements

_log = logging.getLogger(__name__)


def find_events(
    run: PredictorLike,
    capture: Capture | PathLike | Sequence[Capture | PathLike],
    *,
    window: bool = False,
    rate: float | None = None,
    **options: Any,
) -> list[Event]:
    """Finds each movement in a long capture, and labels it. A still room gives none.

    Args:
        run: The folder that `train` or `calibrate` wrote, or what `load_predictor` gives.
        capture: A file or a `Capture`, or one for each of the model's receivers, in their order.
        window: Label consecutive windows as long as the training recordings instead, and give
            the smoothed states, such as "empty" and "occupied".
        rate: Packets per second, if there are no timestamps. Default: as in training.
        **options: Passed to `csijax.read`. Default: as in training.
    """
    predictor = timeline_predictor(run, window)
    given = [capture] if isinstance(capture, Capture | str | os.PathLike) else capture
    captures = [
        predictor.timed(each, rate or each.rate)
        if isinstance(each, Capture)
        else predictor.read(each, rate, **options)
        for each in given
    ]
    return events_in(predictor, captures, window)


def timeline_predictor(run: PredictorLike, window: bool) -> Predictor:
    """Loads a predictor, and says what it lacks for a timeline of states or of movements."""
    if not isinstance(window, bool):
        raise wrong_type("window", window, "True or False (the length is that of training)")
    predictor = load_predictor(run)
    if window:
        window_seconds(predictor)
    elif not predictor.model.head(Novelty):
        _log.warning(
            "This model gives every movement its nearest class. That of `csijax train` can also "
            "say %r.",
            UNKNOWN,
        )
    return predictor


def events_in(
    predictor: Predictor, captures: Sequence[Capture], window: bool = False
) -> list[Event]:
    """As `find_events`, for a capture from each receiver as `Predictor.read` gives it."""
    labeller = Labeller(predictor)
    labeller.check(captures, window)
    timed = [dataclasses.replace(capture, timestamps=capture.times) for capture in captures]
    if window:
        return [state for state in states_in(predictor, [timed]) if state.end < math.inf]
    return [labeller(timed, movement) for movement in find_movements(captures, labeller.longest)]
