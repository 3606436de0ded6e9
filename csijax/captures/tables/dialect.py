"""How a text table writes its cells: separators, decimal marks, quotes and dates."""

import contextlib
import csv
import dataclasses
import datetime
import itertools
import re
import unicodedata
from typing import Any

import numpy as np

from csijax.errors import InputError

SEPARATORS = "\t;|, "
_FEWEST_BULK_ROWS = 4
_MOST_BOXED_VALUES = 2_000_000  # as Python floats, which take four times the memory
_LIST = re.compile(r"(?:[-+(]*\d[\d.ej+-]*+\)?[,;\s]+){23}")
_CELLS_THEN_LIST = re.compile(r"([^,;]*\.[^,;]*|[^;]*,[^,;]*),-?\d+(;-?\d+){23}")  # 0.5,3;-4;7
ENCODED = re.compile(r"[0-9A-Za-z+/]{96,}={0,2}")  # bytes in hexadecimal or Base64
_NUMBER = re.compile(r"[-+−(]?([.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMPLEX = re.compile(r"j(?<=\dj)")
_PLAIN = re.compile(r"\s*[-+−(]*([.,]?\d[\d.,'\u2019\sEeij)+−-]*|(?i:nan|inf)\s*)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*")
# Any other date is passed over, since its day and month may be in either order.
_TIME_OF_DAY = re.compile(r"(?i)(?:.{1,30} )?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s?([ap]m)?")
_ACCOUNTING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # negative numbers, as (8) or 8-
_MILLIONS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})+")  # its marks cannot be decimal
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'\u2019\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'\u2019\s]\d{3})+(,\d*)?"),
}


@dataclasses.dataclass(frozen=True)
class Dialect:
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
        if self.decimal == "." and cell.removeprefix("-").replace(".", "", 1).isdecimal():
            return float(cell)
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        if negative := _ACCOUNTING.fullmatch(cell):
            cell = f"-{negative[1] or negative[2]}"
        try:
            if ":" in cell:
                return _date_seconds(cell)
            if _MILLIONS.fullmatch(cell):
                cell = re.sub("[.,]", "", cell)
            elif _GROUPED[self.decimal].fullmatch(cell):
                cell = re.sub(rf"[^-\d{self.decimal}]", "", cell)
            elif self.decimal == "," and "." in cell:
                return np.nan
            return complex(re.sub(r"(?<=\d)i", "j", cell).replace(self.decimal, "."))
        except ValueError:
            return np.nan


def is_number(cell: str) -> bool:
    cell = cell.strip()
    return bool(_NUMBER.fullmatch(cell)) or not np.isnan(Dialect(",").value(cell))


def is_list(cell: str) -> bool:
    """Whether a cell holds a whole packet's numbers."""
    return len(cell) > 46 and bool(_LIST.match(cell.strip()) or ENCODED.fullmatch(cell.strip()))


def find_dialect(sample: list[str]) -> Dialect:
    """The separator and decimal mark of some rows of data."""
    # Commas come late because they may be decimal marks, and spaces because they may be padding.
    outside = ['""'.join(line.strip().split('"')[::2]) for line in sample]
    used = [s for s in SEPARATORS if 2 * sum(s in line for line in outside) > len(sample)]
    if used == [",", " "] and all(re.fullmatch(r"\s*(-?\d+(,\d+)?(\s+|$))+", s) for s in sample):
        used = [" "]
    if all(map(_CELLS_THEN_LIST.match, sample)):
        used = [","]
    dialect = Dialect(used[0] if used else "\t")
    rows = [dialect.split(line) for line in sample]
    cells = [cell.strip() for row in rows for cell in row]
    if not any(map(is_number, cells)) and not any(map(is_list, cells)):
        raise InputError(
            "This is text without rows of numbers. Give a capture file, "
            "or a table with one row per packet and one column per subcarrier."
        )
    if dialect.separator == "," and _split_at_decimal_commas(rows):
        raise InputError(
            "Commas seem to mark both cells and decimals. Save the table with semicolons between "
            "the cells, or with decimal points."
        )
    return Dialect(dialect.separator, _decimal_mark(cells))


def _split_at_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether all cells are whole numbers, and only every second one can look like 05."""
    if not all(cell.strip(" -").isdigit() for row in rows for cell in row):
        return False
    padded = {i % 2 for row in rows for i, cell in enumerate(row) if re.match(r"0\d", cell)}
    return padded == {1}


def _decimal_mark(cells: list[str]) -> str:
    if not any("," in cell for cell in cells):
        return "."
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell) and not _MILLIONS.fullmatch(cell)]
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


def parse_rows(lines: list[str], dialect: Dialect, width: int, ragged: bool = False) -> np.ndarray:
    """(row, width) values, with NaN for text.

    A row of another width is all NaN, except that with `ragged` a shorter one is padded.
    """
    if dialect == Dialect(",") and len(lines) * width < _MOST_BOXED_VALUES:
        import msgspec  # only now, as no other format needs it

        # Plain numbers between commas are also JSON, which is read twice as fast as NumPy reads.
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            parsed = msgspec.json.decode(f"[[{'],['.join(lines)}]]", type=list[list[float]])
            if len(parsed) == len(lines) and set(map(len, parsed)) == {width}:
                flat = itertools.chain.from_iterable(parsed)
                return np.fromiter(flat, float, len(lines) * width).reshape(-1, width)
    sample = [dialect.split(line)[:width] for line in lines[:: max(1, len(lines) // 3)][:3]]
    dtype: type = complex if _COMPLEX.search(lines[len(lines) // 2]) else float
    # NumPy reads the numbers. Columns of text, at which it would stop, are passed over.
    text_columns: dict[int | str, Any] = {
        i: lambda _: np.nan
        for i, cells in enumerate(zip(*sample, strict=False))
        if len(lines) > 8 and not any(map(_PLAIN.fullmatch, cells))
    }
    separator = None if dialect.separator == " " else dialect.separator
    plain = lines
    if dialect.decimal == ",":
        plain = [line.replace(".", "?").replace(",", ".") for line in lines]
    if ragged:
        plain = [line.rstrip(dialect.separator) for line in plain]
    table: np.ndarray = np.full((len(lines), width), np.nan, dtype)
    pending = [np.arange(len(lines))]
    while pending:
        rows = pending.pop()
        some = [plain[row] for row in rows] if len(rows) < len(lines) else plain
        try:
            values: np.ndarray = np.loadtxt(
                some, dtype, None, separator, text_columns, ndmin=2, quotechar='"'
            )
        except ValueError:
            values = np.zeros((0, 0))
        if len(values) == len(rows) and (
            values.shape[1] == width or (ragged and values.shape[1] < width)
        ):
            table[rows, : values.shape[1]] = values
        elif len(rows) > _FEWEST_BULK_ROWS:
            # Parse rows of each length apart, and halve those until the bad ones are found.
            lengths = np.array([line.count(dialect.separator) for line in some])
            groups = [rows[lengths == length] for length in np.unique(lengths)]
            pending += groups if len(groups) > 1 else np.array_split(rows, 2)
        else:
            for row in rows:
                cells = dialect.split(lines[row])
                if (ragged or len(cells) >= width) and not "".join(cells[width:]).strip():
                    numbers = np.array([dialect.value(cell) for cell in cells[:width]], complex)
                    if dtype is float and numbers.imag.any():
                        table, dtype = table.astype(complex), complex
                    table[row, : len(numbers)] = numbers if dtype is complex else numbers.real
    table[:, list(map(int, text_columns))] = np.nan
    return table


def _date_seconds(cell: str) -> float:
    if _ISO_DATE.fullmatch(cell):
        moment = datetime.datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    if not (time := _TIME_OF_DAY.fullmatch(cell)):
        return np.nan
    hours = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
    return 3600 * hours + 60 * int(time[2]) + float(time[3].replace(",", "."))
