"""Amplitudes in CSV, TSV and their relatives, as scripts and spreadsheets save them."""

import collections
import csv
import dataclasses
import datetime
import re
import unicodedata

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.tables import matrix
from csijax.errors import InputError

_MOST_ROWS, _MOST_CELLS = 5_000_000, 100_000_000
_LONGEST_LINE = 1_000_000
_SAMPLE_ROWS = 8
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-+−(]?([.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*")
# Any other date is passed over, since its day and month may be in either order.
_TIME_OF_DAY = re.compile(r"(?i)(?:.{1,30} )?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s?([ap]m)?")
_COMMENT = re.compile(r"^[#%]+ ")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'\u2019\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'\u2019\s]\d{3})+(,\d*)?"),
}


@dataclasses.dataclass(frozen=True)
class _Dialect:
    separator: str
    decimal: str = "."

    def split(self, line: str) -> list[str]:
        if self.separator == " ":
            return line.split()
        if '"' not in line:
            return line.split(self.separator)
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return []

    def value(self, cell: str) -> complex:
        """The number in a cell, a date as seconds, or NaN."""
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        try:
            if ":" in cell:
                return _date_seconds(cell)
            if _GROUPED[self.decimal].fullmatch(cell):
                cell = re.sub(rf"[^-\d{self.decimal}]", "", cell)
            elif self.decimal == "," and "." in cell:
                return np.nan
            return complex(re.sub(r"(?<=\d)i", "j", cell).replace(self.decimal, "."))
        except ValueError:
            return np.nan


def parse(text: str, options: ReadOptions) -> Capture:
    if max(map(text.count, "\r\n")) > _MOST_ROWS:
        raise InputError(f"The table has more than {_MOST_ROWS:,} rows. Split it, or save .npy.")
    lines = [line for line in text.splitlines() if line.strip(_SEPARATORS + '"')]
    sample = lines[len(lines) // 2 :: max(1, len(lines) // (2 * _SAMPLE_ROWS))]
    if any(len(line) > _LONGEST_LINE for line in sample):
        raise InputError(f"A row has over {_LONGEST_LINE:,} characters. Put a packet on each row.")
    dialect, width = _find_dialect(sample)
    if len(lines) * width > _MOST_CELLS:
        raise InputError(f"The table has more than {_MOST_CELLS:,} cells. Split it, or save .npy.")
    names, first_row = _find_header(lines, dialect, width, sample)
    table = _parse_rows(lines[first_row:], dialect, width)
    if width > 1 and not names and np.isnan(table[:, -1]).all():
        table = table[:, :-1]  # a separator at the end of each row
    _check_gaps(table, names, options)
    return matrix.to_capture(table, options, "table", names=names, reason="cut or not finite")


def _is_number(cell: str) -> bool:
    cell = cell.strip()
    return bool(_NUMBER.fullmatch(cell)) or not np.isnan(_Dialect(",").value(cell))


def _find_dialect(sample: list[str]) -> tuple[_Dialect, int]:
    """The separator and decimal mark of some rows of data, and their number of cells."""
    # Commas come late because they may be decimal marks, and spaces because they may be padding.
    used = [s for s in _SEPARATORS if 2 * sum(s in line.strip() for line in sample) > len(sample)]
    if used == [",", " "] and all(re.fullmatch(r"\s*(-?\d+(,\d+)?(\s+|$))+", s) for s in sample):
        used = [" "]
    dialect = _Dialect(used[0] if used else "\t")
    rows = [dialect.split(line) for line in sample]
    cells = [cell.strip() for row in rows for cell in row]
    if not any(map(_is_number, cells)):
        raise InputError(
            "This is text without rows of numbers. Give a capture file, "
            "or a table with one row per packet and one column per subcarrier."
        )
    if dialect.separator == "," and _split_at_decimal_commas(rows):
        raise InputError(
            "Commas seem to mark both cells and decimals. Save the table with semicolons between "
            "the cells, or with decimal points."
        )
    if any(re.search(r"\[[-\d\s.,]{40}", line) for line in sample):
        raise InputError(
            "A column holds lists in brackets, but this is not a log as ESP32-CSI-Tool or esp-csi "
            "prints it. Give the original log, or put each amplitude in a column of its own."
        )
    width = collections.Counter(map(len, rows)).most_common(1)[0][0]
    return _Dialect(dialect.separator, _decimal_mark(cells)), width


def _split_at_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether all cells are whole numbers, and only every second one can look like 05."""
    if not all(cell.strip(" -").isdigit() for row in rows for cell in row):
        return False
    padded = {i % 2 for row in rows for i, cell in enumerate(row) if re.match(r"0\d", cell)}
    return padded == {1}


def _decimal_mark(cells: list[str]) -> str:
    if not any("," in cell for cell in cells):
        return "."
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    votes = {
        mark: sum(mark in cell and not _GROUPED[other].fullmatch(cell) for cell in numbers)
        for mark, other in (".,", ",.")
    }
    doubtful = next((cell for cell in numbers if "," in cell), None)
    if doubtful and not any(votes.values()):
        raise InputError(
            f"The comma in {doubtful!r} may mark decimals or thousands. Save the table with "
            "decimal points and no thousands separator."
        )
    return "," if votes[","] > votes["."] else "."


def _find_header(
    lines: list[str], dialect: _Dialect, width: int, sample: list[str]
) -> tuple[list[str] | None, int]:
    """The column names, if any, and the position of the first row of data."""
    numeric_cells = max(sum(map(_is_number, dialect.split(line))) for line in sample[:2])
    names = None
    for position, line in enumerate(lines):
        cells = dialect.split(_COMMENT.sub("", line))
        filled = [cell.strip() for cell in cells if cell.strip()]
        numbers = [cell for cell in filled if _is_number(cell)]
        if 2 * len(numbers) > numeric_cells and not _COMMENT.match(line):
            if not (
                names is None
                and _numbers_columns(numbers, lines[position + 1 : position + 2], dialect)
            ):
                return names, position
        elif 2 * len(filled) <= width:
            continue  # a title
        if abs(len(cells) - width) <= 1 and names is None:
            # R names no row-number column; a trailing separator adds an unnamed last one.
            trailing = not dialect.split(lines[-1])[-1].strip()
            names = [*cells, ""][:width] if trailing else ["", *cells][-width:]
    raise InputError("The table has a header but no rows. Check how it was saved.")


def _numbers_columns(numbers: list[str], below: list[str], dialect: _Dialect) -> bool:
    """Whether a row is a header like 0, 1, 2 or -28, -27, -26, unlike the row below it."""

    def counts_up(cells: list[str]) -> bool:
        if len(cells) < 3 or not all(re.fullmatch(r"\s*-?\d{1,4}\s*", cell) for cell in cells):
            return False
        steps = np.diff([int(cell) for cell in cells])
        return steps.min() > 0 and int(cells[0]) <= 1 and (len(cells) > 8 or steps.max() == 1)

    def ascends(line: str) -> bool:
        cells = dialect.split(line)[-len(numbers) :]
        return bool((np.diff([dialect.value(cell).real for cell in cells]) == 1).all())

    return bool(below) and counts_up(numbers) and not ascends(below[0])


def _parse_rows(lines: list[str], dialect: _Dialect, width: int) -> np.ndarray:
    """(row, width) values. What is not a number is NaN, and so is a row of another width."""
    plain = lines
    if dialect.decimal == ",":
        plain = [line.replace(".", "?").replace(",", ".") for line in lines]
    try:
        separator = None if dialect.separator == " " else dialect.separator
        table = np.loadtxt(plain, delimiter=separator, comments=None, ndmin=2)
        if table.shape == (len(lines), width):
            return table
    except ValueError:
        pass  # Something is not a plain number: go cell by cell.
    cells = np.full((len(lines), width), np.nan, complex)
    for row, line in zip(cells, map(dialect.split, lines), strict=True):
        if len(line) >= width and not "".join(line[width:]).strip():
            row[:] = [_plain_number(cell, dialect) for cell in line[:width]]
    return cells if cells.imag.any() else cells.real


def _plain_number(cell: str, dialect: _Dialect) -> complex:
    if dialect.decimal == ".":
        try:
            return float(cell)
        except ValueError:
            pass
    return dialect.value(cell)


def _check_gaps(table: np.ndarray, names: list[str] | None, options: ReadOptions) -> None:
    """Refuses a table that would lose most of its rows: the cause is then not damage."""
    if options.columns is not None or options.time_axis:
        return
    missing = np.isnan(table)
    if missing.all(axis=1).mean() > 0.5 or (
        not names and missing[:, ~missing.all(axis=0)].any(axis=1).mean() > 0.5
    ):
        raise InputError(
            "Most rows have gaps, text or another number of cells than the rest. Check that the "
            "separator differs from the decimal mark, or choose columns with the option columns."
        )


def _date_seconds(cell: str) -> float:
    if _ISO_DATE.fullmatch(cell):
        moment = datetime.datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    if not (time := _TIME_OF_DAY.fullmatch(cell)):
        return np.nan
    hours = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
    return 3600 * hours + 60 * int(time[2]) + float(time[3].replace(",", "."))
