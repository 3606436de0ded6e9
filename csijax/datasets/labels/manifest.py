"""Labels from a manifest: a table of path, subject and label."""

import collections
import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.labels.manifest_table import Row, read_rows
from csijax.datasets.names import fold


def list_manifest(source: Path, manifest: Path) -> Listing:
    """Labels the files below `source` that `manifest` names."""
    rows = read_rows(manifest)
    paths, listing = find_files(source)
    locate = _locator(source, paths)
    named = {locate(str(manifest.absolute()))}
    for row in rows:
        typed = row.cells["path"]
        path = locate(typed)
        named.add(path)
        if not typed:
            listing.unused[f"{manifest.name}, line {row.line}"] = "the row has no path"
        elif path is None:
            name = portable(typed).name if Path(typed).is_absolute() else typed
            listing.unused[f"{name} (line {row.line})"] = "there is no such file below SOURCE"
        else:
            listing.files.append(_labelled(path, row))
    for path in paths:
        if path not in named:
            listing.unused[path] = "the manifest does not name it"
    return listing


def rows_about(capture: Path, manifest: Path) -> list[LabelledFile]:
    """What `manifest` says of one file: the rows whose path is the longest ending of its own."""
    return rows_finder(manifest)(capture)


def rows_finder(manifest: Path) -> Callable[[Path], list[LabelledFile]]:
    """`rows_about` for many files, reading `manifest` once."""
    rows = collections.defaultdict(list)
    for row in read_rows(manifest):
        rows[fold(str(portable(row.cells["path"])))].append(row)

    def find(capture: Path) -> list[LabelledFile]:
        parts = Path(os.path.normpath(capture.absolute())).parts
        for first in range(len(parts)):
            ending = Path(*parts[first:]).as_posix()
            if fold(ending) in rows:
                return [_labelled(ending, row) for row in rows[fold(ending)]]
        return []

    return find


def portable(typed: str) -> PurePosixPath:
    """A path as typed on any system."""
    return PurePosixPath(posixpath.normpath(typed.replace("\\", "/")))


def _locator(source: Path, paths: Iterable[str]) -> Callable[[str], str | None]:
    """A function from a path as typed to the one spelling of that file's path below `source`."""
    spellings = collections.defaultdict(list)
    for path in paths:
        spellings[fold(path)].append(path)

    def locate(typed: str) -> str | None:
        if typed in spellings.get(fold(typed), []):
            return typed
        full = source / portable(typed)
        for path in (
            os.path.relpath(full, source),
            os.path.relpath(os.path.realpath(full), source.resolve()),
        ):
            # Windows and macOS ignore letter case, so manifests written there may too.
            similar = spellings.get(fold(path), [])
            if path in similar or len(similar) == 1:
                return path if path in similar else similar[0]
        return os.path.relpath(full, source) if os.path.isfile(full) else None  # noqa: PTH113

    return locate


def _labelled(path: str, row: Row) -> LabelledFile:
    fields = dict(row.cells)
    del fields["path"]
    recording, receiver = fields.pop("recording", ""), fields.pop("receiver", "")
    return LabelledFile(path, fields, fold(recording) or path, receiver, row.span)
