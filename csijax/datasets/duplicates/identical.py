"""Recordings that hold the same values, or that were cut from the same capture."""

import collections
import dataclasses
from collections.abc import Sequence

from csijax.datasets.reading import Stored
from csijax.datasets.storage.index import Copies


def drop_copies(stored: Sequence[Stored]) -> tuple[list[Stored], list[Copies]]:
    """The first recording of each group of identical ones, and the groups that have several."""
    groups = collections.defaultdict(list)
    for item in stored:
        groups[item.entry.digest].append(item)
    copies = [
        Copies([item.entry.recording for item in group])
        for group in groups.values()
        if len(group) > 1
    ]
    return [group[0] for group in groups.values()], copies


def link_captures(stored: Sequence[Stored]) -> list[Stored]:
    """Gives one `capture` to all recordings that share a file, or a copy of a file."""
    parents: dict[str, str] = {}

    def root(origin: str) -> str:
        while parents.setdefault(origin, origin) != origin:
            origin = parents[origin]
        return origin

    for item in stored:
        for origin in item.origins[1:]:
            parents[root(origin)] = root(item.origins[0])
    names: dict[str, str] = {}
    linked = []
    for item in stored:
        recording = item.entry.recording
        capture = names.setdefault(root(item.origins[0]), recording.capture)
        entry = dataclasses.replace(
            item.entry, recording=dataclasses.replace(recording, capture=capture)
        )
        linked.append(dataclasses.replace(item, entry=entry))
    return linked
