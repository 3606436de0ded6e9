"""The part of `csijax predict` that finds events, in files or on standard input."""

import dataclasses
import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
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
    from csijax.scoring.event_scores import Timeline, TrueEvent

_log = logging.getLogger(__name__)

_STANDARD_INPUT = "-"
_MOST_PLOTTED = 50
_LONGEST_STEP = 1.0  # seconds between two packets that count as watched
_FLAGS = {
    "plot": "draw the events into this .png, .pdf or .svg",
    "truth": "a manifest of the true events: report recall, delay and false alarms",
    "scores": "write those scores to this JSON file",
}
_DECIMALS = {"start": 2, "end": 2, "activity": None, "confidence": 4, "nearest": None, "found": 2}


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, text in _FLAGS.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)


def is_wanted(flags: absl_flags.FlagValues, files: list[str]) -> bool:
    """Whether the command asks for events. Refuses flags that would have no effect."""
    given = [f"--{name}" for name in _FLAGS if flags[name].value is not None]
    if _STANDARD_INPUT in files and (given or len(files) > 1):
        raise InputError(
            f"Standard input goes without {given[0] if given else 'other files'}. "
            "Keep a copy of the stream with `tee FILE`, and give that file with --events."
        )
    if given and not flags.events:
        raise InputError(f"{given[0]} is about events. Add --events.")
    if flags.scores and not flags.truth:
        raise InputError("--scores needs the true events. Add --truth MANIFEST.")
    if flags.scores:
        check_replaceable(Path(flags.scores), keys=["hours", "recall", "per_class"])
    return flags.events or _STANDARD_INPUT in files


def run(predictor: "Predictor", flags: absl_flags.FlagValues, files: list[str]) -> None:
    if files == [_STANDARD_INPUT]:
        _watch(predictor, flags)
    else:
        _list(predictor, flags, files)


def _watch(predictor: "Predictor", flags: absl_flags.FlagValues) -> None:
    from csijax.inference.live import watch

    events = watch(predictor, cast("io.BufferedIOBase", sys.stdin.buffer), **read_options(flags))
    _log.info("Waiting for packets on standard input.")
    try:
        for event in events:
            line = _fields(event)
            if flags.probabilities:
                line["probabilities"] = {n: round(p, 4) for n, p in event.probabilities.items()}
            print(json.dumps(line), flush=True)
    except InputError as error:
        raise InputError(f"standard input: {error}") from None


def _list(predictor: "Predictor", flags: absl_flags.FlagValues, files: list[str]) -> None:
    from csijax.captures.packets import without_gaps
    from csijax.scoring.event_scores import Timeline

    groups = predictor.group(files)
    truth_of = _truth(Path(flags.truth), groups, predictor.classes) if flags.truth else lambda _: []
    if flags.plot:
        from csijax.reporting.figures import check_plot_path
        from csijax.reporting.plots.timeline import Panel, plot_events

        check_plot_path(Path(flags.plot))
        if len(groups) > _MOST_PLOTTED:
            raise InputError(f"A plot holds up to {_MOST_PLOTTED} captures. Give fewer at a time.")
    classes = predictor.classes if flags.probabilities else ()
    timelines: list[Timeline] = []
    panels = []
    for paths, capture, events in _each(predictor, flags, groups):
        if not timelines:
            print_csv(sys.stdout, [["recording", *_DECIMALS, *(f"p({own})" for own in classes)]])
        for event in events:
            shares = (round(event.probabilities.get(name, 0.0), 4) for name in classes)
            print_csv(sys.stdout, [[paths[0], *_fields(event).values(), *shares]])
        seconds = float(capture.times[-1])
        gaps = seconds - float(without_gaps(capture, _LONGEST_STEP).times[-1])
        timelines.append(Timeline(seconds, events, truth_of(paths), gaps))
        if late := sum(own.span.start > seconds for own in timelines[-1].truth if own.span):
            _log.warning(
                "%s ends before %d of its true events, which count as missed.", paths[0], late
            )
        if flags.plot:
            panels.append(Panel.of(paths[0], timelines[-1], capture))
    if panels:
        plot_events(Path(flags.plot), panels)
    if timelines and flags.truth:
        _score(predictor, timelines, flags.scores)
    if len(timelines) < len(groups):
        raise InputError(f"Searched {len(timelines)} of {len(groups)} recordings.")


def _each(
    predictor: "Predictor", flags: absl_flags.FlagValues, groups: list[list[str]]
) -> Iterator[tuple[list[str], "Capture", list["Event"]]]:
    """The files, first capture and events of each recording that can be used."""
    from csijax.inference.events import as_predictor, events_in

    options = read_options(flags)
    as_predictor(predictor)
    for paths in groups:
        where = ""  # An error in reading names its file already.
        try:
            captures = [predictor.read(path, flags.rate, **options) for path in paths]
            where = f"{paths[0]}: "
            events = events_in(predictor, captures)
        except InputError as error:
            _log.error("csijax: %s%s", where, error)
        else:
            yield paths, captures[0], events


def _fields(event: "Event") -> dict[str, Any]:
    values = dataclasses.asdict(event)
    return {n: round(values[n], places) if places else values[n] for n, places in _DECIMALS.items()}


def _truth(
    manifest: Path, groups: list[list[str]], classes: Sequence[str]
) -> Callable[[list[str]], list["TrueEvent"]]:
    from csijax.datasets.labels.manifest import rows_finder
    from csijax.datasets.names import fold
    from csijax.scoring.event_scores import TrueEvent

    rows_about = rows_finder(manifest)

    def truth_of(paths: list[str]) -> list[TrueEvent]:
        # Each receiver's file may have the same rows.
        rows = max((rows_about(Path(path)) for path in paths), key=len)
        return [TrueEvent(row.fields["label"], row.span) for row in rows]

    unnamed = [paths[0] for paths in groups if not truth_of(paths)]
    if len(unnamed) == len(groups):
        raise InputError(
            f"{manifest} names none of the captures. A row's path must be an ending of a "
            f"capture's, such as {Path(unnamed[0]).name}."
        )
    for path in unnamed:
        _log.warning("%s does not name %s, which counts as a still room.", manifest, path)
    labels = {own.label for paths in groups for own in truth_of(paths)}
    if "" in labels:
        raise InputError(f"{manifest} has a row without a label. Fill it in, or remove the row.")
    if others := sorted(label for label in labels if fold(label) not in map(fold, classes)):
        _log.warning(
            "The model has no class %s, so 'unknown' is right for it.",
            " or ".join(map(repr, others)),
        )
    return truth_of


def _score(predictor: "Predictor", timelines: list["Timeline"], out: str | None) -> None:
    from csijax.reporting.tables.events import describe_event_scores
    from csijax.scoring.event_scores import score_events

    scores = score_events(timelines, predictor.classes)
    _log.info("%s", describe_event_scores(scores))
    if out:
        write_json(Path(out), scores)
