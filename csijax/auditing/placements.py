"""A split as the audit sees it: on which side each recording, or each window of one, lies."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from csijax.auditing.findings import Severity
from csijax.captures.timing import Span
from csijax.datasets import Recording
from csijax.datasets.names import grouped
from csijax.datasets.splits import PARTS

TRAIN, VALIDATION, TEST = PARTS


class PlacedRecording(NamedTuple):
    """A recording on one side of a fold. `window`, in any unit, is None for all of it."""

    recording: Recording
    side: str
    window: Span | None = None


@dataclasses.dataclass(frozen=True)
class Sides:
    """The recordings on each side of one fold. `name` is empty if it is the only fold."""

    name: str
    placements: Sequence[PlacedRecording]

    @functools.cached_property
    def names(self) -> Set[str]:
        return {placement.side for placement in self.placements}

    @functools.cached_property
    def by_recording(self) -> Mapping[str, Set[str]]:
        sides = collections.defaultdict(set)
        for placement in self.placements:
            sides[placement.recording.name].add(placement.side)
        return dict(sides)

    def straddling(self, key: Callable[[Recording], str]) -> dict[str, list[PlacedRecording]]:
        """The placements of each named person or capture that is on several sides."""
        groups = grouped(self.placements, lambda placement: key(placement.recording))
        return {
            name: group
            for name, group in groups.items()
            if name and any(placement.side != group[0].side for placement in group)
        }

    def separates(self, copies: Iterable[Recording]) -> bool:
        """Whether it is a leak that these recordings hold the same packets."""
        placed = [sides for copy in copies if (sides := self.by_recording.get(copy.name))]
        return len(placed) > 1 and self.severity(set[str]().union(*placed)) == "leak"

    def severity(self, sharing: Set[str]) -> Severity:
        """Rates something shared by these sides: a caution if the test is spared, else a leak."""
        spares_test = TEST in self.names and sharing == {TRAIN, VALIDATION}
        return "leak" if len(sharing) > 1 and not spares_test else "caution"


@dataclasses.dataclass(frozen=True)
class Assignment:
    """The folds to check.

    Attributes:
        description: Where they come from, in a sentence.
        is_by_person: Whether none was given, so that each person counts as a side.
        unchecked: The files that it names and that `prepare` could not use, with the reason.
        held_out: The fields that a run holds out on purpose, such as "room", or "time".
        target: The field that is predicted.
    """

    description: str
    folds: Sequence[Sides]
    is_by_person: bool = False
    unchecked: Mapping[str, str] = dataclasses.field(default_factory=dict)
    held_out: Sequence[str] = ()
    target: str = "label"


def by_person(recordings: Sequence[Recording]) -> Assignment:
    """Makes each person a side, for when no split is given."""
    placements = [PlacedRecording(recording, recording.subject) for recording in recordings]
    description = "No split was given, so a leak is the same packets under two people."
    if not recordings[0].subject:
        description = "No split was given and nobody is named, so nothing can count as a leak."
    return Assignment(description, [Sides("", placements)], is_by_person=True)


def names_by_side(placements: Iterable[PlacedRecording]) -> dict[str, list[str]]:
    names: dict[str, dict[str, None]] = collections.defaultdict(dict)
    for placement in placements:
        names[placement.side][placement.recording.name] = None
    return {side: list(each) for side, each in names.items()}
