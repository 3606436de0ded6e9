"""Labels from a manifest: a table of path, subject and label, and perhaps of times."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from csijax.captures import Capture, read
from csijax.captures.timing import Span, with_rate
from csijax.datasets.labels.listing import LabelledFile, Listing, TimeBase, find_files
from csijax.datasets.labels.paths import Paths, portable
from csijax.datasets.labels.segments import CaptureTimeline
from csijax.datasets.labels.typed_table import Schema, read_table
from csijax.datasets.labels.typed_times import METADATA_PREFIX, TIME_LIKE, take_spans
from csijax.datasets.names import as_name, fold, grouped
from csijax.errors import InputError

_OPTIONAL = ["subject", "label", "start", "end", "recording", "receiver"]


def read_rows(manifest: Path, needs_label: bool = True) -> dict[int, LabelledFile]:
    """The rows of a manifest by line number, with their paths as typed."""
    required = [["path"], ["label"]] if needs_label else [["path"]]
    table = read_table(manifest, Schema("manifest", required, _OPTIONAL))
    if "receiver" in table.columns and "recording" not in table.columns:
        raise InputError(
            f"{manifest} has the column 'receiver' but not 'recording', which goes with it. "
            "Add 'recording', or rename 'receiver' if it is only metadata."
        )
    rows = {}
    for line, (span, clock) in take_spans(manifest, table, "path").items():
        fields = {"subject": "", "label": "", **table.rows[line]}
        path, recording, receiver = (fields.pop(c, "") for c in ("path", "recording", "receiver"))
        fields = {field: as_name(value) for field, value in fields.items()}
        rows[line] = LabelledFile(path, fields, fold(recording), receiver, span, clock)
    for path, lines in grouped(rows, lambda line: rows[line].path).items():
        if path and len(lines) > 1:
            _check_repeated_file(manifest, {line: rows[line] for line in lines})
    return rows


def _check_repeated_file(manifest: Path, rows: Mapping[int, LabelledFile]) -> None:
    """Refuses several rows about one file if they do not say which part of it each one means."""
    whole = [row for row in rows.values() if not row.span]
    for column in [c for c in whole[0].fields if c not in _OPTIONAL] if whole else ():
        numbers = {row.fields[column] for row in whole if TIME_LIKE.match(row.fields[column])}
        if len(numbers) > 1 and not column.startswith(METADATA_PREFIX):
            raise InputError(
                f"{manifest} lists {whole[0].path} several times, each with another {column!r} "
                "but with no start and end. Give each segment both, or list the file once."
            )
    # A blank time is the capture's edge. If that runs into another segment, it was forgotten.
    segments = {line: row.span for line, row in rows.items() if row.span}
    for line, row in rows.items():
        span = row.span or Span(0, math.inf)
        for other_line, other in segments.items() if row.clock.is_open else ():
            if span != other and span.start < other.end and other.start < span.end:
                raise InputError(
                    f"{manifest}, line {line}: with a blank start or end it overlaps the "
                    f"segment of line {other_line}. Fill in both times."
                )


def list_manifest(source: Path, manifest: Path, needs_label: bool = True) -> Listing:
    """Labels the files below `source` that `manifest` names."""
    rows = read_rows(manifest, needs_label)
    paths, listing = find_files(source)
    locate = _locator(source, paths)
    named = {locate(str(manifest.absolute()))}
    for line, row in rows.items():
        path = locate(row.path)
        named.add(path)
        if not row.path:
            listing.unused[f"{manifest.name}, line {line}"] = "the row has no path"
        elif path is None:
            name = Path(portable(row.path)).name if Path(row.path).is_absolute() else row.path
            listing.unused[f"{name} (line {line})"] = "there is no such file below SOURCE"
        else:
            listing.files.append(dataclasses.replace(row, path=path, group=row.group or path))
    for path in paths:
        if path not in named:
            listing.unused[path] = "the manifest does not name it"
    return listing


def _locator(source: Path, paths: Iterable[str]) -> Callable[[str], str | None]:
    """Makes a function that turns a path as typed into the real one below `source`, or None."""
    known = Paths(paths)

    def locate(typed: str) -> str | None:
        if known.same(typed) == [typed]:
            return typed
        full = source / portable(typed)
        relative = os.path.relpath(full, source)
        for path in (relative, os.path.relpath(os.path.realpath(full), source.resolve())):
            if len(found := known.same(path)) == 1:
                return found[0]
        return relative if os.path.isfile(full) else None  # noqa: PTH113

    return locate


def rows_finder(
    manifest: Path, load: Callable[[Path], Capture] = read
) -> Callable[[Path], list[LabelledFile]]:
    """A function from a capture's path to its rows in `manifest`, with their times in seconds.

    Its rows are those whose path is the longest ending of its own. `load` reads the capture,
    which is needed only if the manifest counts packets or gives clock times.
    """
    rows = grouped(read_rows(manifest).values(), lambda row: fold(portable(row.path)))
    known = Paths(rows)

    def find(capture: Path) -> list[LabelledFile]:
        paths = known.within(fold(str(capture.absolute())))
        found = [
            dataclasses.replace(row, path=portable(row.path)) for p in paths for row in rows[p]
        ]
        return found if _are_seconds(found) else in_seconds(found, load(capture))

    return find


def in_seconds(rows: list[LabelledFile], capture: Capture) -> list[LabelledFile]:
    """The rows about `capture`, with their spans in seconds from its first packet."""
    if _are_seconds(rows):
        return rows
    try:
        timeline = CaptureTimeline(*with_rate(capture, None))
        timeline.require_rate()
        return [
            dataclasses.replace(row, span=timeline.locate(row), clock=TimeBase()) for row in rows
        ]
    except InputError as error:
        raise InputError(f"The manifest does not fit {rows[0].path}: {error}.") from None


def _are_seconds(rows: Iterable[LabelledFile]) -> bool:
    return all(row.clock.kind == "seconds" for row in rows)
