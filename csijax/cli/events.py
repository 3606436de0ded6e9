"""The part of `csijax predict` that gives a timeline, of files or of standard input."""

import functools
import json
import logging
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from absl import flags as absl_flags

from csijax.cli.capture_flags import read_options
from csijax.errors import InputError
from csijax.files import check_replaceable, print_csv, write_json

if TYPE_CHECKING:
    import io

    from csijax.captures import Capture
    from csijax.inference.events import Event
    from csijax.inference.predictor import Predictor
    from csijax.scoring.event_scores import Timeline

_log = logging.getLogger(__name__)

_STANDARD_INPUT = "-"
_MOST_PLOTTED = 50
_FLAGS = {
    "plot": "draw the events or states into this .png, .pdf or .svg",
    "truth": "a manifest of the true events: report recall, delay and false alarms",
    "scores": "write those scores to this JSON file",
}
_SWITCHES = {
    "events": "find and label each movement in a long capture",
    "window": "label consecutive windows as long as the training recordings, and give the states",
}
# The fields that are printed, and their decimals.
_EVENT = {"start": 2, "end": 2, "activity": None, "confidence": 4, "nearest": None, "found": 2}
_STATE = {"start": 2, "end": 2, "label": None, "confidence": 4}


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, text in _SWITCHES.items():
        absl_flags.DEFINE_bool(name, False, text, flag_values=flags)
    for name, text in _FLAGS.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)


def is_wanted(flags: absl_flags.FlagValues, files: list[str]) -> bool:
    """Whether the command asks for a timeline. Refuses flags that would have no effect."""
    given = [f"--{name}" for name in _FLAGS if flags[name].value is not None]
    if _STANDARD_INPUT in files and (given or len(files) > 1):
        raise InputError(
            f"Standard input goes without {given[0] if given else 'other files'}. "
            "Keep a copy with `tee FILE`, and give that file with --events or --window."
        )
    if flags.events and flags.window:
        raise InputError("Choose --events for separate movements, or --window for lasting states.")
    if flags.window and (flags.truth or flags.scores):
        raise InputError(
            "--truth and --scores are about events. To score states, `csijax prepare` the labelled "
            "captures with --window SECONDS, and give them to `csijax evaluate`."
        )
    if given and not (flags.events or flags.window):
        raise InputError(f"{given[0]} is about a timeline. Add --events or --window.")
    if flags.scores and not flags.truth:
        raise InputError("--scores needs the true events. Add --truth MANIFEST.")
    if flags.scores:
        check_replaceable(Path(flags.scores), keys=["hours", "recall", "per_class"])
    return flags.events or flags.window or _STANDARD_INPUT in files


def run(predictor: "Predictor", flags: absl_flags.FlagValues, files: list[str]) -> None:
    if files == [_STANDARD_INPUT]:
        _watch(predictor, flags)
    else:
        _list(predictor, flags, files)


def _watch(predictor: "Predictor", flags: absl_flags.FlagValues) -> None:
    from csijax.inference.live import watch

    source = cast("io.BufferedIOBase", sys.stdin.buffer)
    events = watch(predictor, source, window=flags.window, **read_options(flags))
    _log.info("Waiting for packets on standard input.")
    try:
        for event in events:
            line = _fields(event, _STATE if flags.window else _EVENT)
            if flags.probabilities:
                line["probabilities"] = {n: round(p, 4) for n, p in event.probabilities.items()}
            print(json.dumps(line), flush=True)
    except InputError as error:
        raise InputError(f"standard input: {error}") from None


def _list(predictor: "Predictor", flags: absl_flags.FlagValues, files: list[str]) -> None:
    from csijax.scoring.event_scores import Timeline
    from csijax.scoring.true_events import check_within_captures, read_true_events

    groups, truth = predictor.group(files), {}
    load = functools.partial(predictor.read, rate=flags.rate, **read_options(flags))
    if flags.truth:  # which may lie in the captures' folder
        groups = [
            paths for paths in groups if Path(paths[0]).resolve() != Path(flags.truth).resolve()
        ]
        truth = read_true_events(Path(flags.truth), groups, predictor.classes, load)
    if flags.plot:
        from csijax.reporting.figures import check_plot_path
        from csijax.reporting.plots.timeline import Panel, plot_events

        check_plot_path(Path(flags.plot))
        if len(groups) > _MOST_PLOTTED:
            raise InputError(f"A plot holds up to {_MOST_PLOTTED} captures. Give fewer at a time.")
    classes = predictor.classes if flags.probabilities else ()
    columns = _STATE if flags.window else _EVENT
    timelines: dict[str, Timeline] = {}
    panels = []
    for path, capture, events in _each(predictor, load, groups, flags.window):
        if not timelines:
            print_csv(sys.stdout, [["recording", *columns, *(f"p({name})" for name in classes)]])
        for event in events:
            shares = (round(event.probabilities.get(name, 0.0), 4) for name in classes)
            print_csv(sys.stdout, [[path, *_fields(event, columns).values(), *shares]])
        timelines[path] = Timeline.of(capture, events, truth.get(path, ()))
        if flags.plot:
            panels.append(Panel.of(path, timelines[path], capture))
    if truth:
        check_within_captures(Path(flags.truth), timelines)
    if panels:
        plot_events(Path(flags.plot), panels)
    if timelines and truth:
        _score(predictor, timelines.values(), flags.scores)
    if len(timelines) < (count := len({paths[0] for paths in groups})):
        raise InputError(f"Searched {len(timelines)} of {count} recordings.")


def _each(
    predictor: "Predictor", load: Callable[[str], "Capture"], groups: list[list[str]], window: bool
) -> Iterator[tuple[str, "Capture", list["Event"]]]:
    """Yields the first file, its capture and the events of each recording that can be used."""
    from csijax.inference.timeline import events_in, timeline_predictor

    timeline_predictor(predictor, window)
    for paths in groups:
        where = ""  # An error in reading names its file already.
        try:
            captures = list(map(load, paths))
            where = f"{paths[0]}: "
            events = events_in(predictor, captures, window)
        except InputError as error:
            _log.error("csijax: %s%s", where, error)
        else:
            yield paths[0], captures[0], events


def _fields(event: "Event", columns: Mapping[str, int | None]) -> dict[str, Any]:
    def rounded(value: Any, places: int | None) -> Any:
        return None if value == math.inf else round(value, places) if places else value

    return {name: rounded(getattr(event, name), places) for name, places in columns.items()}


def _score(predictor: "Predictor", timelines: Iterable["Timeline"], out: str | None) -> None:
    from csijax.reporting.tables.events import describe_event_scores
    from csijax.scoring.event_scores import score_events

    scores = score_events(timelines, predictor.classes)
    _log.info("%s", describe_event_scores(scores))
    if out:
        write_json(Path(out), scores)
