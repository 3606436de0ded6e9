"""The rows of a manifest."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from csijax.captures.timing import Span
from csijax.datasets.labels.typed_table import Schema, read_table
from csijax.datasets.labels.typed_times import parse_spans
from csijax.errors import InputError

_SCHEMA = Schema(
    "manifest",
    required=[["path"], ["subject"], ["label"]],
    optional=["start", "end", "recording", "receiver"],
)


@dataclasses.dataclass(frozen=True)
class Row:
    """A manifest's row: its line number, its segment, and its other cells by column."""

    line: int
    span: Span | None
    cells: Mapping[str, str]


def read_rows(manifest: Path) -> list[Row]:
    """The rows below the header, without the empty ones."""
    table = read_table(manifest, _SCHEMA)
    _check_columns(manifest, table.columns)
    times = {line: (row.pop("start", ""), row.pop("end", "")) for line, row in table.rows.items()}
    spans = parse_spans(manifest, times, table.delimiter)
    rows = [Row(line, spans[line], cells) for line, cells in table.rows.items()]
    _check_blanks(manifest, rows, {line for line, pair in times.items() if not all(pair)})
    return rows


def _check_blanks(manifest: Path, rows: Sequence[Row], with_blanks: set[int]) -> None:
    """A blank time is the capture's edge. If that runs into another segment, it was forgotten."""
    segments: dict[str, dict[int, Span]] = collections.defaultdict(dict)
    for row in rows:
        if row.span:
            segments[row.cells["path"]][row.line] = row.span
    for row in (row for row in rows if row.line in with_blanks):
        span = row.span or Span(0, math.inf)
        for line, other in segments[row.cells["path"]].items():
            if span != other and span.start < other.end and other.start < span.end:
                raise InputError(
                    f"{manifest}, line {row.line}: with a blank start or end it overlaps the "
                    f"segment of line {line}. Fill in both times."
                )


def _check_columns(manifest: Path, columns: Sequence[str]) -> None:
    for present, needed in [("start", "end"), ("end", "start"), ("receiver", "recording")]:
        if present in columns and needed not in columns:
            raise InputError(
                f"{manifest} has the column {present!r} but not {needed!r}, which goes with it. "
                f"Add {needed!r}, or rename {present!r} if it is only metadata."
            )
