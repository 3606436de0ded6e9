"""CSV, TSV and their relatives, as loggers, scripts and spreadsheets save them."""

import collections
import dataclasses
import re

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.tables import behaviour, columns, matrix, metadata, pairs, variables
from csijax.captures.tables.dialect import (
    ENCODED,
    SEPARATORS,
    Dialect,
    find_dialect,
    is_list,
    is_number,
    parse_rows,
)
from csijax.errors import InputError

_MOST_ROWS, _MOST_CELLS = 5_000_000, variables.MOST_VALUES
_LONGEST_LINE = 1_000_000
_SHORTEST_BUFFER, _LONGEST_BUFFER = 100, 612
_SAMPLE_ROWS = 8
_COMMENT = re.compile(r"^[#%]+ ")
_TAG = re.compile(r"^[A-Za-z_]+:(?=-?\d+[,; ])", re.MULTILINE)
_ROUND_LIST = re.compile(r"\([-\d\s.,]{50}")
_LIST_START = re.compile(r"\[[-+\d\s.,;ejnaNul()\[\]]{40}|" + _ROUND_LIST.pattern)
_BUFFER_NAME = re.compile(r"(raw_?)?(csi|data|iq)(_?(data|raw|values))?")


def parse(text: str, options: ReadOptions) -> Capture:
    lines = split_lines(text)
    middle = "".join(lines[len(lines) // 2 :][:1])
    if _TAG.match(middle) or "+-" in middle:  # as in CSI:3,-4 and in 3+-4i
        lines = split_lines(text := _TAG.sub("", text).replace("+-", "-"))
    if _LIST_START.search("\n".join(lines[len(lines) // 2 :][:64])[: 1 << 14]):
        lines = split_lines(_quote_lists(text))
    sample = _sample(lines)
    dialect = find_dialect(sample)
    rows = [dialect.split(line) for line in sample]
    width = collections.Counter(map(len, rows)).most_common(1)[0][0]
    lists = collections.Counter(
        i for row in rows for i, cell in enumerate(row[:width]) if is_list(cell)
    )
    if list_columns := sorted(i for i, count in lists.items() if 2 * count >= len(rows)):
        return _parse_lists(lines, dialect, width, list_columns, options)

    ragged = _holds_pairs(sample, dialect, width, options)
    header, first_row = _find_header(lines, dialect, width, sample, ragged)
    lines = lines[first_row:]
    values = _parse_numbers(lines, dialect, max(width, len(header)), ragged)
    if ragged and 0 < len(header) < values.shape[1]:
        header = _extend_header(header, values.shape[1])
    if not ragged:
        _check_gaps(values, header, options)

    def cells(column: int) -> np.ndarray:
        found = ["".join(dialect.split(line)[column : column + 1]) for line in lines]
        return _strings(found, dialect)

    ends_in_separator = width > 1 and not "".join(row[-1] for row in rows if row).strip()
    if ends_in_separator and not (header and header[-1]):
        values, header = values[:, :-1], header[:-1]
    table = matrix.Table(values, "table", header=header, cells=cells)
    return matrix.to_capture(table, options)


def split_lines(text: str) -> list[str]:
    """The lines that hold more than separators."""
    if len(text) > _MOST_ROWS and max(map(text.count, "\r\n")) > _MOST_ROWS:
        raise InputError(f"The table has more than {_MOST_ROWS:,} rows. Split it, or save .npy.")
    padding = SEPARATORS + '"'
    return [line for line in text.splitlines() if line.strip(padding)]


def _sample(lines: list[str]) -> list[str]:
    """Some lines from the second half, where there is neither title nor header."""
    sample = lines[len(lines) // 2 :: max(1, len(lines) // (2 * _SAMPLE_ROWS))]
    if any(len(line) > _LONGEST_LINE for line in sample):
        raise InputError(f"A row has over {_LONGEST_LINE:,} characters. Put a packet on each row.")
    return sample


def _strings(cells: list[str], dialect: Dialect) -> np.ndarray:
    """A column of text. One overlong cell must not set the size of them all."""
    cells = [cell.strip()[:200] for cell in cells]
    if dialect.decimal == ",":
        cells = [re.sub(r"^(-?\d+),(?=\d+(E[-+]\d+)?$)", r"\1.", cell) for cell in cells]
    return np.array(cells, str)


def _quote_lists(text: str) -> str:
    """Makes each list in brackets one quoted cell. Nested lists are flattened."""
    if _ROUND_LIST.search(text[len(text) // 2 :][: 1 << 16]):
        text = text.replace("(", "[").replace(")", "]")
    if "[[" in text:
        text = re.sub(r"(?<=[\d. ])\](, ?|\r?\n )\[(?=[-\d ])", r"\1", text)
        text = text.replace("[[", "[").replace("]]", "]")
    if "\n " in text:  # NumPy breaks a long array over several lines
        text = re.sub(r"\[[^\[\]]*\]", lambda match: " ".join(match[0].split()), text)
    return text.replace('"[', "[").replace(']"', "]").replace("[", '"').replace("]", '"')


def _holds_pairs(sample: list[str], dialect: Dialect, width: int, options: ReadOptions) -> bool:
    """Whether rows are raw buffers, whose length changes with the kind of packet."""
    if options.time_axis or width < _SHORTEST_BUFFER:
        return False
    values = parse_rows(sample, dialect, width, ragged=True)
    is_whole = np.mean(np.nan_to_num(values.real) % 1 == 0) > 0.9
    return bool(is_whole) and pairs.are_raw(behaviour.sample(values), options)


def _parse_numbers(lines: list[str], dialect: Dialect, width: int, ragged: bool) -> np.ndarray:
    """(row, value). Ragged rows are padded to the longest that is not two run together."""
    if ragged:
        longest = sorted(lines, key=len)[-max(2, len(lines) // 20) :][0].rstrip(SEPARATORS)
        width = max(width, min(len(dialect.split(longest)), 2 * _LONGEST_BUFFER))
    if len(lines) * width > _MOST_CELLS:
        raise InputError(f"The table has more than {_MOST_CELLS:,} cells. Split it, or save .npy.")
    return parse_rows(lines, dialect, width, ragged)


def _extend_header(header: list[str], width: int) -> list[str]:
    """Numbers on the last name of a header that stops before the buffer does."""
    stem = header[-1].strip().rstrip("0123456789")
    number = header[-1].strip().removeprefix(stem)[:6]
    return header[:-1] + [f"{stem}{int(number or 0) + n}" for n in range(width - len(header) + 1)]


def _parse_lists(
    lines: list[str], dialect: Dialect, width: int, list_columns: list[int], options: ReadOptions
) -> Capture:
    """Reads a table in which one cell holds a packet's CSI, or one each of its two halves."""
    split = [dialect.split(line) for line in lines]
    first = next(n for n, row in enumerate(split) if any(map(is_list, row)))
    headers = [
        row for row in split[:first] if 0 <= width - len(row) <= 2 and not any(map(is_number, row))
    ]
    header = [name.strip() for name in headers[-1]] if headers else []
    names = columns.unique_names([*header, *[""] * (width - len(header))])
    # Shorter lines are messages, such as a board prints. A cut row stays, to be counted.
    rows = [
        row if len(row) == width else [""] * width
        for row, line in zip(split[first:], lines[first:], strict=True)
        if row != header and (len(row) == width or len(line) > len(lines[first]) / 2)
    ]
    cells = list(zip(*rows, strict=True))
    middle = [column[len(column) // 2].strip() for column in cells]
    is_esp32 = "CSI_DATA" in map(str.upper, middle)
    sender = next((i for i, cell in enumerate(middle) if metadata.ADDRESS.fullmatch(cell)), width)
    if is_esp32 and not header and list_columns[0] - sender > 20:
        names[sender + 16] = metadata.ESP32_CLOCK

    arrays = {
        name: _parse_buffers(cells[i], options)
        if i in list_columns
        else _strings(list(cells[i]), dialect)
        for i, name in enumerate(names)
    }
    if not header and width == 1:  # a list that is the whole row may hold other columns too
        return matrix.to_capture(matrix.Table(arrays["0"], "table"), options)
    # In such a table, all three options count the file's columns and not the values in a list.
    keys = list(map(columns.key, names if header else [""] * width))
    time, label = (
        None if wanted is None else names[columns.position(wanted, keys)]
        for wanted in (options.time_column, options.label_column)
    )
    options = dataclasses.replace(options, time_column=time, label_column=label)
    if options.columns is not None:
        chosen = columns.positions(options.columns, keys)
        if len(chosen) > 1 or chosen[0] not in list_columns:
            raise InputError(
                f"The CSI is a list in one cell. Use `columns={names[list_columns[0]]!r}`."
            )
        options = dataclasses.replace(options, columns=None, variable=names[chosen[0]])
    return variables.parse(arrays, options, "esp32" if is_esp32 else "table", is_listed=True)


def _parse_buffers(cells: tuple[str, ...], options: ReadOptions) -> np.ndarray:
    """(row, value) from lists of numbers, padded with NaN."""
    lines = [cell.strip(SEPARATORS) or "nan" for cell in cells]
    sample = _sample(lines)
    if ENCODED.fullmatch(max(sample, key=len)):
        return variables.stack(lines, options)
    dialect = Dialect(next((s for s in ";," if s in max(sample, key=len)), " "))
    width = collections.Counter(len(dialect.split(line)) for line in sample).most_common(1)[0][0]
    return _parse_numbers(lines, dialect, width, _holds_pairs(sample, dialect, width, options))


def _find_header(
    lines: list[str], dialect: Dialect, width: int, sample: list[str], ragged: bool
) -> tuple[list[str], int]:
    """The column names, if any, and the position of the first row of data."""
    numeric_cells = max(sum(map(is_number, dialect.split(line))) for line in sample[:2])
    numeric_cells = min(numeric_cells, _SHORTEST_BUFFER) if ragged else numeric_cells
    names: list[str] = []
    for position, line in enumerate(lines):
        cells = dialect.split(_COMMENT.sub("", line))
        filled = [cell.strip() for cell in cells if cell.strip()]
        numbers = [cell for cell in filled if is_number(cell)]
        if 2 * len(numbers) > numeric_cells and not _COMMENT.match(line):
            if names or not _numbers_columns(numbers, lines[position + 1 : position + 2], dialect):
                return names, position
        elif ragged and len(filled) > 1 and _BUFFER_NAME.fullmatch(columns.key(filled[-1])):
            names = filled  # its last name stands for the whole buffer
        elif 2 * len(filled) <= (_SHORTEST_BUFFER if ragged else width):
            continue  # a title
        if ragged and abs(len(cells) - width) > 1 and not names:
            names = cells
        elif abs(len(cells) - width) <= 1 and not names:
            # R names no row-number column; a trailing separator adds an unnamed last one.
            trailing = not dialect.split(lines[-1])[-1].strip()
            names = [*cells, ""][:width] if trailing else ["", *cells][-width:]
    raise InputError("The table has a header but no rows. Check how it was saved.")


def _numbers_columns(numbers: list[str], below: list[str], dialect: Dialect) -> bool:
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


def _check_gaps(table: np.ndarray, names: list[str], options: ReadOptions) -> None:
    """Refuses a table that would lose most of its rows: the cause is then not damage."""
    if options.columns is not None or options.time_axis:
        return
    missing = np.isnan(table)
    if missing.all(axis=1).mean() > 0.5 or (
        not names and missing[:, ~missing.all(axis=0)].any(axis=1).mean() > 0.5
    ):
        raise InputError(
            "Most rows have gaps, text or another number of cells than the rest. Check that the "
            "separator differs from the decimal mark, or choose the columns with `columns=`."
        )
