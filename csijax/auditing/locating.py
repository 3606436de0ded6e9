"""From a name in another tool's table to the recordings that it means."""

import collections
import posixpath
from collections.abc import Iterable, Iterator

from csijax.datasets.names import fold


class Paths:
    """Finds paths in any letter case, with folders added or left off, or with no extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = set(paths)
        self._whole: dict[str, list[str]] = collections.defaultdict(list)
        self._endings: dict[str, list[str]] = collections.defaultdict(list)

    def find(self, typed: str) -> list[str]:
        """The paths that fit `typed` best. There are several if it is ambiguous."""
        if typed in self._exact:
            return [typed]
        if not self._whole:
            self._index()
        key = fold(posixpath.normpath(typed.replace("\\", "/")))
        if found := self._whole.get(key) or self._endings.get(key):
            return found
        return next((self._whole[end] for end in _endings(key) if end in self._whole), [])

    def _index(self) -> None:
        for path in sorted(self._exact):
            for key in {fold(path), posixpath.splitext(fold(path))[0]}:
                self._whole[key].append(path)
                for ending in _endings(key):
                    self._endings[ending].append(path)


def _endings(path: str) -> Iterator[str]:
    """`path` without its first folder, without its first two, and so on."""
    while "/" in path:
        path = path.partition("/")[2]
        yield path
