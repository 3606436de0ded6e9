"""How a published dataset names its files."""

import dataclasses
import fnmatch
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.labels.pattern import Pattern, Reading
from csijax.errors import InputError

Fields = Mapping[str, str]
_Meaning = TypeVar("_Meaning")


@dataclasses.dataclass(frozen=True)
class Layout:
    """The naming scheme of a known dataset.

    Attributes:
        pattern: Matched against the end of a file's full path, so that the source may be any
            folder of a release.
        interpret: From the pattern's fields and the full path to `subject` (if the release
            names people), `label`, metadata and perhaps `receiver`. Raises InputError with the
            reason if the file has no labels.
        rate: Packets per second, where the files have no timestamps.
        companions: Wildcards for the names of files that belong to the release but hold no CSI.
        label_file: As for `prepare`, where each capture has a file with its packets' labels.
        read_options: What `csijax.read` needs for these files.
    """

    pattern: str
    interpret: Callable[[Fields, Path], Fields] = lambda fields, _: fields
    rate: float | None = None
    companions: Sequence[str] = ()
    label_file: str | None = None
    read_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def list_files(self, source: Path, paths: Sequence[str] = ()) -> Listing:
        """Labels some `paths` below `source`, or else all the files there."""
        paths, listing = (paths, Listing()) if paths else find_files(source)
        pattern = Pattern("**/" + self.pattern)
        # Where `source` is a link, either its own name or its target's may be the publisher's.
        roots = dict.fromkeys([Path(os.path.normpath(source.absolute())), source.resolve()])
        for path in paths:
            name = path.rpartition("/")[2]
            if any(
                fnmatch.fnmatch(name, glob) for glob in (*self.companions, "LICENSE", "README*")
            ):
                listing.companions.append(path)
                continue
            for root in roots:
                try:
                    listing.files.append(self._label(pattern, root, path))
                except InputError as error:
                    listing.unused.setdefault(path, str(error))
                else:
                    listing.unused.pop(path, None)
                    break
        return listing

    def _label(self, pattern: Pattern, root: Path, path: str) -> LabelledFile:
        full = root / path
        reading = next(pattern.readings(full.as_posix()), None)
        if reading is None:
            raise InputError(f"its path does not end in {self.pattern}")
        return Reading(self.interpret(reading.fields, full), reading.wildcards).labelled(path)


def look_up(kind: str, code: str, meanings: Mapping[str, _Meaning]) -> _Meaning:
    """What a publisher's `code` stands for."""
    if code not in meanings:
        raise InputError(f"the dataset has no {kind} {code!r}")
    return meanings[code]


def numbered(names: Sequence[str]) -> dict[str, str]:
    """`names` by their ids, which count from 1."""
    return {str(number): name for number, name in enumerate(names, 1)}
