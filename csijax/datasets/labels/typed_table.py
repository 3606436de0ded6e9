"""The cells of a table with named columns, however a spreadsheet or a shell saved it."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from csijax.captures.text import read_text
from csijax.datasets.names import fold, tidy
from csijax.errors import InputError

MAX_TABLE_BYTES = 100 * 2**20
_MAX_TITLE_LINES = 50


@dataclasses.dataclass(frozen=True)
class Schema:
    """A kind of table.

    Attributes:
        kind: What users call it.
        required: For each column that it must have, the names that it may go by.
        optional: The other columns that mean something.
    """

    kind: str
    required: Sequence[Sequence[str]]
    optional: Sequence[str]

    def knows(self, column: str) -> bool:
        return column in self.optional or any(column in names for names in self.required)


@dataclasses.dataclass(frozen=True)
class TypedTable:
    """The rows below a header, without the empty ones: cells by line number and column."""

    columns: Sequence[str]
    delimiter: str
    rows: Mapping[int, dict[str, str]]


def read_table(path: Path, schema: Schema) -> TypedTable:
    if not path.is_file():
        raise InputError(f"The {schema.kind} {path} does not exist, or is not a file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over {MAX_TABLE_BYTES >> 20} MiB: is it the {schema.kind}?")
    lines = io.StringIO(read_text(path), newline=None).readlines()
    titles, delimiter, columns = _find_header(path, lines, schema)
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    rows = {}
    reader = csv.reader(lines[titles + 1 :], delimiter=delimiter, skipinitialspace=True)
    line = titles + 2
    try:
        for cells in reader:
            if any(map(tidy, cells)) and not _repeats_header(cells, columns, schema):
                rows[line] = _by_column(f"{path}, line {line}", cells, columns, delimiter, schema)
            line = titles + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotes.") from error
    if not rows:
        raise InputError(f"{path} has a header but no rows. Add one for each recording.")
    return TypedTable(columns, delimiter, rows)


def _column_name(cell: str, schema: Schema) -> str:
    """A known column in its usual spelling, so `Start (s)` is `start`; another as typed."""
    key = re.sub(r" ?[(\[]s(ec(onds)?)?[)\]]$", "", fold(cell)).replace(" ", "_")
    return key if schema.knows(key) else tidy(cell)


def _repeats_header(cells: Sequence[str], columns: Sequence[str], schema: Schema) -> bool:
    return len(cells) == len(columns) and all(
        _column_name(cell, schema) == column for cell, column in zip(cells, columns, strict=True)
    )


def _find_header(path: Path, lines: Sequence[str], schema: Schema) -> tuple[int, str, list[str]]:
    """The number of lines above the header, the delimiter, and the columns."""
    wanted = [names[0] for names in schema.required]
    fewest = wanted
    for (titles, line), delimiter in itertools.product(
        enumerate(lines[:_MAX_TITLE_LINES]), ",;\t|"
    ):
        row = csv.reader(
            [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
        )
        columns = [_column_name(cell, schema) for cell in next(row)]
        missing = [names[0] for names in schema.required if set(names).isdisjoint(columns)]
        if not missing:
            return titles, delimiter, columns
        fewest = min(fewest, missing, key=len)
    raise InputError(
        f"{path} has no header with the columns {' and '.join(wanted)} "
        f"(missing: {', '.join(fewest)}). Name the columns so, and save it as CSV."
    )


def _by_column(
    where: str, cells: Sequence[str], columns: Sequence[str], delimiter: str, schema: Schema
) -> dict[str, str]:
    if any(map(tidy, cells[len(columns) :])):
        raise InputError(
            f"{where} has {len(cells)} cells, but the header has {len(columns)}. "
            "Put quotes around a cell that holds the delimiter, such as a decimal comma."
        )
    # Notes may run over lines, but a quote left open would swallow the rows below it.
    for column, cell in zip(columns, cells, strict=False):
        if "\n" in cell.strip() and (
            schema.knows(column) or cell.count(delimiter) >= min(2, len(columns) - 1)
        ):
            raise InputError(f"{where}: its {column} runs over several lines. Check its quotes.")
    return {
        column: cell.strip()
        for column, cell in itertools.zip_longest(columns, cells, fillvalue="")
        if column
    }
