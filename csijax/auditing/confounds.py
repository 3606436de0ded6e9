"""Classes that a model could tell by who did them, where or when, and not by the movement."""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence

from csijax.auditing.findings import Case, Finding
from csijax.datasets import Recording
from csijax.datasets.labels.listing import FIRST_UNIX_TIME
from csijax.datasets.names import grouped, natural_order
from csijax.datasets.storage.index import Entry

_FEWEST_IN_BLOCK = 3
_LOG_CHANCE = math.log(1e-5)


def narrow_classes(recordings: Sequence[Recording], target: str = "label") -> list[Finding]:
    """Finds classes with a single person, or a single capture or value where there are several."""
    by_class = grouped(recordings, lambda recording: recording.label)
    cases = []
    for field in ("subject", "capture", *recordings[0].metadata):
        values = {
            label: {r.capture if field == "capture" else r.fields[field] for r in group}
            for label, group in by_class.items()
        }
        count = len(set().union(*values.values()))
        # A field with a value for nearly every recording is a serial number.
        if field != target and (field == "subject" or 1 < count <= len(recordings) / 2):
            cases += [
                Case(
                    f"{label} has only the {field} {min(found)!r}",
                    {label: [recording.name for recording in by_class[label]]},
                )
                for label, found in values.items()
                if len(found) == 1 and min(found)
            ]
    remedy = (
        "Record these classes with more people, and on more days and in more rooms. Until then a "
        "model can tell them by that alone, and a split by it has nothing to learn them from."
    )
    summary = "classes that only one person, day, room or other value has"
    return [Finding("narrow_class", "caution", summary, remedy, cases)] if cases else []


def time_blocks(entries: Sequence[Entry]) -> list[Finding]:
    """Finds classes whose recordings follow each other with no other class between them."""
    timed = sorted((entry for entry in entries if entry.started is not None), key=_start)
    # The windows of a capture follow each other by their nature, so only the first one counts.
    by_capture = grouped(timed, lambda entry: (entry.recording.capture, entry.recording.label))
    timed = [windows[0] for windows in by_capture.values()]
    by_person = grouped(timed, lambda entry: entry.recording.subject)
    cases = []
    for_all = {}
    if len(by_person) > 1 and _start(timed[0]) > FIRST_UNIX_TIME:
        for_all = dict(_blocks(timed))
        if for_all:
            cases.append(_case("Over all people", for_all))
    for person in sorted(by_person, key=natural_order):
        blocks = dict(_blocks(by_person[person]))
        if blocks := {label: block for label, block in blocks.items() if label not in for_all}:
            cases.append(_case(f"For {person}" if person else "Over all captures", blocks))
    remedy = (
        "Record the classes in a shuffled order. The channel drifts, so a model can tell a block "
        "by its time. That inflates a random split; a split by person escapes it if each person "
        "has their own blocks."
    )
    summary = "classes recorded in one block of time"
    return [Finding("time_block", "caution", summary, remedy, cases)] if cases else []


def _blocks(timed: Sequence[Entry]) -> Iterator[tuple[str, list[Entry]]]:
    sizes = collections.Counter(entry.recording.label for entry in timed)
    for label, run in itertools.groupby(timed, lambda entry: entry.recording.label):
        block = list(run)
        if (
            _FEWEST_IN_BLOCK <= len(block) == sizes[label] < len(timed)
            and all(map(_is_after, block, block[1:]))
            and (_start(block[0]) > FIRST_UNIX_TIME or _is_unlikely(len(block), len(timed)))
        ):
            yield label, block


def _is_after(earlier: Entry, later: Entry) -> bool:
    """False for clocks that start anew in every file, whose order means nothing."""
    return _start(later) - _start(earlier) > earlier.seconds / 2


def _is_unlikely(size: int, total: int) -> bool:
    """Whether a random order would hardly ever put `size` given ones of `total` side by side."""
    log_chance = math.lgamma(size + 1) + math.lgamma(total - size + 2) - math.lgamma(total + 1)
    return log_chance < _LOG_CHANCE


def _case(whose: str, blocks: dict[str, list[Entry]]) -> Case:
    names = [entry.recording.name for block in blocks.values() for entry in block]
    return Case(f"{whose}, no other class interrupts", {", ".join(blocks): names})


def _start(entry: Entry) -> float:
    return entry.started or 0.0
