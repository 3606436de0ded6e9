"""A smoothed timeline of states, such as how many people are present, from consecutive windows."""

import collections
import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from csijax.captures import Capture
from csijax.captures.packets import join, stamps, take
from csijax.captures.timing import continuous
from csijax.errors import InputError
from csijax.inference.events import Event
from csijax.inference.predictor import UNKNOWN, Predictor

_log = logging.getLogger(__name__)

_NEIGHBOURS = 2  # on each side of a window, which vote on its label
_ROUNDING = 5e-7  # seconds, so that a packet on a boundary goes to the later window as in training


class _Window(NamedTuple):
    """`votes` has each class's probability, and last a 1 in their place for "unknown"."""

    start: float
    end: float
    votes: np.ndarray


def window_seconds(predictor: Predictor) -> float:
    """Gives the length of the model's training recordings. Refuses a model that has no states."""
    expected = predictor.expected
    if expected is None or expected.trimmed:
        raise InputError(
            "This model was not trained on whole recordings or windows, so it cannot label every "
            "moment. Leave out `window=True`, or prepare its data without `trim=True`."
        )
    return expected.window or max(0.1, round(expected.seconds, 1))


def states_in(predictor: Predictor, parts: Iterable[Sequence[Capture]]) -> Iterator[Event]:
    """Yields each state twice: with an infinite `end` when it begins, and whole when it is over.

    Args:
        parts: Consecutive stretches of each receiver's packets, with timestamps from 0. Where they
            are cut makes no difference.
    """
    for is_labelled, run in itertools.groupby(_labelled(predictor, parts), bool):
        if is_labelled:
            yield from _merged(predictor.classes, _smoothed(filter(None, run)))


def _labelled(predictor: Predictor, parts: Iterable[Sequence[Capture]]) -> Iterator[_Window | None]:
    """Yields the windows in order, and None where one or more have no state."""
    seconds, previous, has_warned = window_seconds(predictor), -1, False
    for number, end, captures in _cut(parts, seconds):
        if number > previous + 1:
            yield None
        start, previous = number * seconds, number
        if not all(_covered(capture) >= seconds / 2 for capture in captures):
            yield None
            continue
        try:
            prediction = predictor.label(captures)
        except InputError as error:
            if not has_warned:
                _log.warning("There is no state from %.1f s: %s", start, error)
            has_warned = True
            yield None
        else:
            has_warned, is_unknown = False, prediction.label not in predictor.classes
            yield _Window(
                start, end, np.r_[prediction.probabilities * (1 - is_unknown), is_unknown]
            )


def _cut(
    parts: Iterable[Sequence[Capture]], seconds: float
) -> Iterator[tuple[int, float, list[Capture]]]:
    """Yields the number, the end and the packets of each window that holds any, once it is over."""
    held: Sequence[Capture] = ()
    done = 0
    for part in itertools.chain(parts, [None]):
        if part:
            held = list(map(join, zip(held, part, strict=True))) if held else part
        while held and len(times := stamps(held[0])):
            number = max(done, int((times[0] + _ROUNDING) // seconds))
            bounds = np.array([number, number + 1]) * seconds
            if part and times[-1] < bounds[1]:
                break
            spans = [(each, *stamps(each).searchsorted(bounds - _ROUNDING)) for each in held]
            window = [take(each, slice(first, stop)) for each, first, stop in spans]
            yield number, float(min(bounds[1], times[-1])), window
            held, done = [take(each, slice(stop, None)) for each, _, stop in spans], number + 1


def _covered(capture: Capture) -> float:
    """Measures the seconds that are not gap."""
    try:
        return float(continuous(capture).times[-1]) if len(capture.csi) > 1 else 0.0
    except InputError:
        return 0.0


def _smoothed(run: Iterable[_Window]) -> Iterator[tuple[_Window, int, float]]:
    """Yields each window, the winner of the votes around it, and the end of the last voter."""
    padding: list[_Window | None] = [None] * _NEIGHBOURS
    near = collections.deque(padding, maxlen=2 * _NEIGHBOURS + 1)
    for latest in itertools.chain(run, padding):
        near.append(latest)
        if window := near[-1 - _NEIGHBOURS]:
            voters = list(filter(None, near))
            votes = np.mean([voter.votes for voter in voters], axis=0)
            winner = len(votes) - 1 if votes[-1] >= 0.5 else int(votes[:-1].argmax())
            yield window, winner, voters[-1].end


def _merged(
    classes: Sequence[str], smoothed: Iterable[tuple[_Window, int, float]]
) -> Iterator[Event]:
    """Joins consecutive windows of one label. A state's probabilities are its windows' mean."""

    def state(end: float) -> Event:
        label = [*classes, UNKNOWN][current]
        shares = dict(zip(classes, (total[:-1] / count).tolist(), strict=True))
        nearest = label if label in shares else ""
        return Event(start, end, label, shares.get(label, 0.0), nearest, now, shares)

    current, start, count, total = -1, 0.0, 0, np.zeros(0)
    for window, winner, now in smoothed:  # noqa: B007
        if winner == current:
            count, total = count + 1, total + window.votes
            continue
        if count:
            yield state(window.start)
        current, start, count, total = winner, window.start, 1, window.votes
        yield state(math.inf)
    yield state(window.end)
