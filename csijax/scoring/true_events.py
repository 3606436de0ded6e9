"""The true events of long captures, from a manifest."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from csijax.captures import Capture
from csijax.datasets.labels.manifest import rows_finder
from csijax.datasets.names import fold
from csijax.errors import InputError
from csijax.scoring.event_scores import Timeline, TrueEvent

_log = logging.getLogger(__name__)


def read_true_events(
    manifest: Path,
    recordings: Sequence[Sequence[str]],
    classes: Sequence[str],
    load: Callable[[Path], Capture],
) -> dict[str, list[TrueEvent]]:
    """Reads each recording's true events, by its first file.

    Args:
        recordings: Each one's files, one for each receiver.
        load: Reads a capture with its rate, to convert packet numbers and clock times to seconds.
    """
    rows_about, truth = rows_finder(manifest, load), {}
    for paths in recordings:
        # Each receiver's file may have the same rows.
        rows = max((rows_about(Path(path)) for path in paths), key=len)
        truth[paths[0]] = [TrueEvent(row.fields["label"], row.span) for row in rows]
    unnamed = [path for path, events in truth.items() if not events]
    if len(unnamed) == len(truth):
        raise InputError(
            f"{manifest} names none of the captures. A row's path must be an ending of a "
            f"capture's, such as {Path(unnamed[0]).name}."
        )
    for path in unnamed:
        _log.warning("%s does not name %s, which counts as a still room.", manifest, path)
    labels = {event.label for events in truth.values() for event in events}
    if "" in labels:
        raise InputError(f"{manifest} has a row without a label. Fill it in, or remove the row.")
    if others := sorted(label for label in labels if fold(label) not in map(fold, classes)):
        names = " or ".join(map(repr, others))
        _log.warning("The model has no class %s, so 'unknown' is right for it.", names)
    return truth


def check_within_captures(manifest: Path, timelines: Mapping[str, Timeline]) -> None:
    """Refuses a manifest most of whose events begin after their captures end, and warns of few."""
    late = {
        path: [event.span.start > timeline.seconds for event in timeline.truth if event.span]
        for path, timeline in timelines.items()
    }
    count, total = sum(map(sum, late.values())), sum(map(len, late.values()))
    if 2 * count > total:
        raise InputError(
            f"{count} of the {total} events in {manifest} begin after their captures end. Times "
            "are taken as seconds from the first packet. Name another unit in the headings "
            "(start_ms, start_packet). For captures without timestamps, check `rate=`."
        )
    for path, marks in late.items():
        if any(marks):
            _log.warning(
                "%s ends before %d of its true events, which count as missed.", path, sum(marks)
            )
