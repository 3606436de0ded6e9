"""Events from a capture that is still being written, in constant memory."""

import collections
import dataclasses
import gc
import io
import itertools
import logging
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.kind import describe_kind
from csijax.captures.packets import join, stamps, take, without_gaps
from csijax.captures.stream import chunks_of, read_stream
from csijax.errors import InputError
from csijax.inference.events import Event, Labeller
from csijax.inference.predictor import Predictor, PredictorLike
from csijax.inference.states import states_in, window_seconds
from csijax.inference.timeline import timeline_predictor
from csijax.signals.activity import MARGIN, PAUSE, Movement, Segmenter
from csijax.signals.detection.packet_levels import PacketLevels

_log = logging.getLogger(__name__)

_SILENCE = 5.0  # seconds
_FIRST_PACKETS = 16
_MOST_PACKETS = 100_000  # even if they come too seldom for any time to be settled


def watch(
    run: PredictorLike,
    source: io.BufferedIOBase | Iterable[bytes],
    *,
    window: bool = False,
    **options: Any,
) -> Iterator[Event]:
    """Gives each event as soon as it is over: the same events as `find_events` gives for a file.

    A recorder that falls silent for 5 s is logged as a warning, and so is its return.

    Args:
        run: The folder that `train` or `calibrate` wrote, or what `load_predictor` gives.
        source: A recorder's own output, such as an ESP32 log or a Nexmon pcap: a file or pipe that
            is open for bytes, or its bytes in pieces of any size.
        window: As for `find_events`. Each state also comes when it begins, with an infinite `end`.
        **options: As for `csijax.read`. Default: as in training.
    """
    predictor = timeline_predictor(run, window)
    if predictor.expected and len(predictor.expected.receivers) > 1:
        raise InputError(
            f"The model takes {len(predictor.expected.receivers)} receivers, and a stream holds "
            "one. Find the events in their files, or train on one receiver."
        )
    chunks = chunks_of(source) if isinstance(source, io.BufferedIOBase) else source
    parts = read_stream(chunks, **predictor.read_options(options))
    return _events(predictor, _reporting_silence(parts), window)


def _reporting_silence(parts: Iterator[Capture]) -> Iterator[Capture]:
    """Passes on `parts`. Reading blocks, so another thread tells when the wait grows long."""

    def report() -> None:
        is_silent.set()
        _log.warning("The recorder is silent: no packets for %g s.", _SILENCE)

    is_silent = threading.Event()
    while True:
        alarm, since = threading.Timer(_SILENCE, report), time.monotonic()
        alarm.daemon = True
        alarm.start()
        try:
            part = next(parts, None)
        finally:
            alarm.cancel()
        alarm.join()
        if part is None:
            return
        if is_silent.is_set():
            is_silent.clear()
            _log.warning("The recorder is back after %.0f s.", time.monotonic() - since)
        yield part


def _events(predictor: Predictor, parts: Iterator[Capture], window: bool) -> Iterator[Event]:
    labeller, first = Labeller(predictor), _beginning(parts)
    labeller.check([first], window)
    _compile(predictor, labeller, first, window)
    sender = f" from {first.transmitter}" if first.transmitter else ""
    _log.info("Watching packets%s: %s.", sender, describe_kind(first))
    from_zero = (
        dataclasses.replace(part, timestamps=stamps(part) - stamps(first)[0])
        for part in itertools.chain([first], parts)
    )
    if window:
        yield from states_in(predictor, ([part] for part in from_zero))
    else:
        yield from _movements(labeller, from_zero)


def _movements(labeller: Labeller, parts: Iterable[Capture]) -> Iterator[Event]:
    levels, segmenter, recent = PacketLevels(), Segmenter(labeller.longest), _Recent()

    def labelled(movements: list[Movement]) -> Iterator[Event]:
        return (labeller([recent.packets()], movement) for movement in movements)

    for part in parts:
        recent.add(part)
        yield from labelled(segmenter.push(levels.push(part)))
        recent.forget(before=segmenter.settled - MARGIN - labeller.seconds)
    yield from labelled(segmenter.close(levels.now))


def _beginning(parts: Iterator[Capture]) -> Capture:
    """Enough packets to tell their rate."""
    first = next(parts)
    while len(first.csi) < _FIRST_PACKETS and (part := next(parts, None)):
        first = join([first, part])
    return first


def _compile(predictor: Predictor, labeller: Labeller, first: Capture, window: bool) -> None:
    """Labels made-up movements of every length, so that no real one waits for the compiler."""
    step = without_gaps(first, 0.1).times[-1] / (len(first.csi) - 1)
    # A movement with no stillness around it is not padded.
    shortest, longest = 2 * MARGIN, labeller.longest + PAUSE + 2 * MARGIN
    if window:
        shortest = longest = window_seconds(predictor)
    for seconds in np.geomspace(shortest, longest, 2 + int(np.log2(longest / shortest))):
        order = np.arange(max(2, min(round(seconds / step), _MOST_PACKETS)))
        made_up = dataclasses.replace(take(first, order % len(first.csi)), timestamps=order * step)
        (predictor.from_examples if window else labeller.verdict)(predictor.examples(made_up))
    gc.collect()  # Compiling leaves so much that the next collection would take 0.1 s.


class _Recent:
    """The latest packets."""

    def __init__(self) -> None:
        self._parts: collections.deque[Capture] = collections.deque()
        self._count = 0

    def add(self, part: Capture) -> None:
        self._parts.append(part)
        self._count += len(part.csi)

    def packets(self) -> Capture:
        return join(list(self._parts))

    def forget(self, before: float) -> None:
        while len(self._parts) > 1 and (
            stamps(self._parts[0])[-1] < before or self._count > _MOST_PACKETS
        ):
            self._count -= len(self._parts.popleft().csi)
