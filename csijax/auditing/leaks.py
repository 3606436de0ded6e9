"""People, captures and copied packets that are on several sides of a split."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from csijax.auditing.findings import Case, Finding, Severity
from csijax.auditing.overlap import shares_on_other_sides
from csijax.auditing.placements import Assignment, PlacedRecording, Sides, names_by_side
from csijax.datasets import Dataset, Recording
from csijax.datasets.duplicates.search import find_matches

_Found = Iterator[tuple[str, Severity, Case]]
_Words = Mapping[Severity, tuple[str, str]]

_SPARES_TEST = "The test score holds, but what validation chose may not suit a new person. "
_PEOPLE: _Words = {
    "leak": (
        "people on both sides",
        "Put all the recordings of a person on one side, as `--split subject` does. Until then "
        "the score does not hold for a new person.",
    ),
    "caution": (
        "people in both training and validation",
        _SPARES_TEST + "Give validation its own people.",
    ),
}
_CAPTURES: _Words = {
    "leak": (
        "windows or segments of one recording on both sides",
        "Split first, and cut windows afterwards. Keep all the segments of a capture on one side: "
        "even without overlap they share the state of the room and the radio.",
    ),
    "caution": (
        "windows or segments of one recording in both training and validation",
        _SPARES_TEST + "Split first, and cut windows afterwards.",
    ),
}
_CAPTURES_OF_SEVERAL: _Words = {
    "leak": (
        "overlapping segments filed under different people",
        "Correct their times or people in the manifest, and run `csijax prepare` again.",
    ),
    "caution": (
        "captures that hold several people",
        "csijax holds those people out together, which leaves fewer folds. Do the same in other "
        "tools, or give each person their own captures.",
    ),
}
_SAME_PEOPLE: _Words = {
    "caution": (
        "people on both sides of a split that holds out something else",
        "Report the score as one for the same people. For new people, add subject to the split.",
    ),
}
_BLOCKS_OF_TIME: _Words = {
    "leak": _CAPTURES["leak"],
    "caution": (
        "captures whose blocks of time are on both sides",
        "Record each class several times, and hold out whole captures. Blocks of time cannot "
        "show whether a model recognises the class or merely the capture.",
    ),
}
_REMOVE = "Keep one of each, under the right person and class, and run `csijax prepare` again."
_COPY_REMEDIES = {
    "identical": f"{_REMOVE} csijax counts only the first, but other tools read every file.",
    "near_identical": f"{_REMOVE} Until then, csijax scores no recording whose copy it trained on.",
}


def shared_people(split: Assignment) -> list[Finding]:
    """Finds people on several sides. That is no leak if the split is by room, day or the like."""
    if split.target == "subject":
        return []
    is_intended = bool(split.held_out) and "subject" not in split.held_out

    def find(sides: Sides) -> _Found:
        for person, placements in sides.straddling(lambda r: r.subject).items():
            names = names_by_side(placements)
            severity = "caution" if is_intended else sides.severity(names.keys())
            yield person, severity, Case(f"{person} is in {_all(names)}", names)

    return _over_folds("people", _SAME_PEOPLE if is_intended else _PEOPLE, split, find)


def shared_captures(split: Assignment) -> list[Finding]:
    """Finds captures whose windows or segments are on several sides."""
    words = _BLOCKS_OF_TIME if "time" in split.held_out else _CAPTURES
    words = _CAPTURES_OF_SEVERAL if split.is_by_person else words

    def find(sides: Sides) -> _Found:
        captures = sides.straddling(lambda r: r.capture)
        if not captures:
            return
        shares = iter(shares_on_other_sides([*itertools.chain(*captures.values())]).tolist())
        for capture, placements in captures.items():
            case = _capture_case(capture, placements, [next(shares) for _ in placements])
            if words is not _CAPTURES:
                yield capture, "leak" if case.overlap else "caution", case
            else:
                yield capture, sides.severity(case.recordings.keys()), case

    return _over_folds("windows", words, split, find)


def _capture_case(
    capture: str, placements: Sequence[PlacedRecording], shares: Sequence[float]
) -> Case:
    names = names_by_side(placements)
    has_windows = any(placement.window for placement in placements)
    if not has_windows and len({placement.recording.name for placement in placements}) == 1:
        detail = "it is listed on each, with no start and end"
    else:
        parts = f"its {len(shares):,} {'windows' if has_windows else 'segments'}"
        overlapping = sum(share > 0 for share in shares)
        detail = (
            f"{overlapping:,} of {parts} overlap another side, by up to {max(shares):.0%}"
            if overlapping
            else f"{parts} do not overlap across sides"
        )
    return Case(f"{capture} is in {_all(names)}: {detail}", names, round(max(shares), 4))


def _over_folds(
    kind: str, words: _Words, split: Assignment, find: Callable[[Sides], _Found]
) -> list[Finding]:
    """Runs `find` on each fold. A fault of several folds is one case, described by the first."""
    cases: dict[Severity, dict[str, Case]] = {severity: {} for severity in words}
    for sides in split.folds:
        for key, severity, case in find(sides):
            first = cases[severity].setdefault(key, case)
            if sides.name:
                cases[severity][key] = dataclasses.replace(first, folds=[*first.folds, sides.name])
    return [
        Finding(kind, severity, *words[severity], list(found.values()))
        for severity, found in cases.items()
        if found
    ]


def _all(sides: Mapping[str, object]) -> str:
    *others, last = sides
    return f"{', '.join(others)} and {last}"


def shared_packets(dataset: Dataset, split: Assignment) -> list[Finding]:
    """Finds identical and near-identical recordings, which leak if the split separates them."""
    cases: dict[tuple[str, Severity], list[Case]] = collections.defaultdict(list)
    for kind, what, group, overlap in _copy_groups(dataset):
        leaking = [sides.name for sides in split.folds if sides.separates(group)]
        case = Case(what, _copy_names(group, split), overlap, [name for name in leaking if name])
        cases[kind, "leak" if leaking else "caution"].append(case)
    return [
        Finding(kind, severity, _copy_summary(kind, severity, split), _COPY_REMEDIES[kind], found)
        for (kind, severity), found in cases.items()
    ]


def _copy_groups(dataset: Dataset) -> Iterator[tuple[str, str, Sequence[Recording], float]]:
    identical = {group.recordings[0].name: group.recordings for group in dataset.copies}
    for group in identical.values():
        yield "identical", f"These {len(group)} hold the same values", group, 1.0
    for match in find_matches(dataset.sketches()):
        pair = dataset.recordings[match.first], dataset.recordings[match.second]
        if pair[0].capture != pair[1].capture:  # Overlapping segments are a finding of their own.
            what = "{:.0%} of the first is {:.0%} of the second".format(*match.shares)
            group = [copy for kept in pair for copy in identical.get(kept.name, [kept])]
            yield "near_identical", what, group, round(max(match.shares), 4)


def _copy_names(group: Sequence[Recording], split: Assignment) -> dict[str, list[str]]:
    names = collections.defaultdict(list)
    for copy in group:
        title = ", ".join(filter(None, [copy.subject, copy.label]))
        if len(split.folds) == 1 and not split.is_by_person:
            sides = split.folds[0].by_recording.get(copy.name, ["on no side"])
            title += f" ({' and '.join(sorted(sides))})"
        names[title].append(copy.name)
    return dict(names)


def _copy_summary(kind: str, severity: Severity, split: Assignment) -> str:
    if split.is_by_person and not any(split.folds[0].names):
        where = "that a split could separate"
    elif split.is_by_person:
        where = "under different people" if severity == "leak" else "under one person"
    else:
        where = "on both sides" if severity == "leak" else "that do not reach this split's score"
    return f"{kind.replace('_', '-')} recordings {where}"
