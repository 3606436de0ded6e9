"""People and captures that are on several sides of a split."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from csijax.auditing.findings import Case, Finding, Severity
from csijax.auditing.overlap import shares_on_other_sides
from csijax.auditing.sides import Assignment, Placement, Sides, names_by_side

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


def shared_people(split: Assignment) -> list[Finding]:
    def find(sides: Sides) -> _Found:
        for person, placements in sides.straddling(lambda own: own.subject).items():
            names = names_by_side(placements)
            yield person, sides.severity(names.keys()), Case(f"{person} is in {_all(names)}", names)

    return _over_folds("people", _PEOPLE, split, find)


def shared_captures(split: Assignment) -> list[Finding]:
    def find(sides: Sides) -> _Found:
        captures = sides.straddling(lambda own: own.capture)
        if not captures:
            return
        shares = iter(shares_on_other_sides([*itertools.chain(*captures.values())]).tolist())
        for capture, placements in captures.items():
            case = _capture_case(capture, placements, [next(shares) for _ in placements])
            if split.is_by_person:
                yield capture, "leak" if case.overlap else "caution", case
            else:
                yield capture, sides.severity(case.recordings.keys()), case

    words = _CAPTURES_OF_SEVERAL if split.is_by_person else _CAPTURES
    return _over_folds("windows", words, split, find)


def _capture_case(capture: str, placements: Sequence[Placement], shares: Sequence[float]) -> Case:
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
    """A fault that several folds have is one case, which describes the first of them."""
    cases: dict[Severity, dict[str, Case]] = {severity: {} for severity in words}
    for sides in split.folds:
        for key, severity, case in find(sides):
            first = cases[severity].setdefault(key, case)
            if sides.name:
                cases[severity][key] = dataclasses.replace(first, folds=[*first.folds, sides.name])
    return [
        Finding(kind, severity, *words[severity], list(own.values()))
        for severity, own in cases.items()
        if own
    ]


def _all(sides: Mapping[str, object]) -> str:
    *others, last = sides
    return f"{', '.join(others)} and {last}"
