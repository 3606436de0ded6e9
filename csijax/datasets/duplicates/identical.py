"""Recordings that hold the same values, or that were cut from the same capture."""

import collections
from collections.abc import Sequence

from csijax.datasets.storage.index import Copies, Entry


def drop_copies(entries: Sequence[Entry]) -> tuple[list[Entry], list[Copies]]:
    """The first recording of each group of identical ones, and the groups that have several."""
    groups = collections.defaultdict(list)
    for entry in entries:
        groups[entry.digest].append(entry)
    copies = [
        Copies([entry.recording for entry in group]) for group in groups.values() if len(group) > 1
    ]
    return [group[0] for group in groups.values()], copies


def link_captures(entries: Sequence[Entry]) -> list[Entry]:
    """Gives one `capture` to all recordings that share a file, or a copy of a file."""
    parents: dict[str, str] = {}

    def root(origin: str) -> str:
        while parents.setdefault(origin, origin) != origin:
            origin = parents[origin]
        return origin

    for entry in entries:
        for origin in entry.origins[1:]:
            parents[root(origin)] = root(entry.origins[0])
    names: dict[str, str] = {}
    return [
        entry.relabelled(capture=names.setdefault(root(entry.origins[0]), entry.recording.capture))
        for entry in entries
    ]
