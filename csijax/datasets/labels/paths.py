"""Matching a path as someone typed it in a table to the paths that are known."""

import collections
import posixpath
from collections.abc import Iterable, Iterator

from csijax.datasets.names import fold


class Paths:
    """Finds paths in any letter case, with either kind of slash, and without their extension.

    Each method returns the known paths that fit best. There are several if it is ambiguous.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = set(paths)
        self._whole: dict[str, list[str]] = collections.defaultdict(list)
        self._endings: dict[str, list[str]] = collections.defaultdict(list)

    def same(self, typed: str) -> list[str]:
        """The paths that have the same folders and name as `typed`."""
        if typed in self._exact:
            return [typed]
        if not self._whole:
            self._index()
        found = self._whole.get(_key(typed), [])
        return [path for path in found if _key(path) == _key(typed)] or found

    def within(self, typed: str) -> list[str]:
        """The paths that are all of `typed`, or else its longest ending."""
        return next(filter(None, map(self.same, [typed, *_endings(portable(typed))])), [])

    def find(self, typed: str) -> list[str]:
        """The paths that `typed` means, whether it leaves off leading folders or adds some."""
        return self.same(typed) or self._endings.get(_key(typed)) or self.within(typed)

    def _index(self) -> None:
        for path in sorted(self._exact):
            for key in {_key(path), posixpath.splitext(_key(path))[0]}:
                self._whole[key].append(path)
                for ending in _endings(key):
                    self._endings[ending].append(path)


def portable(typed: str) -> str:
    """A path as typed on any system, with forward slashes and without `.` or `..` inside."""
    return posixpath.normpath(typed.replace("\\", "/"))


def _key(path: str) -> str:
    return fold(portable(path))


def _endings(path: str) -> Iterator[str]:
    """`path` without its first folder, without its first two, and so on."""
    while "/" in path:
        path = path.partition("/")[2]
        yield path
