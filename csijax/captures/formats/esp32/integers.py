"""Rows of small integers in text, parsed without a loop over the numbers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from csijax.captures.formats.records import blocks

_MAX_DIGITS = 4
_TO_COMMAS = bytes.maketrans(b";\t|\r", b",,,\n")


@dataclasses.dataclass(frozen=True)
class Buffers:
    """All the numbers in one int16 array, where each row starts in it, and how many each has.

    A row that holds anything but numbers has a count of 0.
    """

    values: np.ndarray
    starts: np.ndarray
    counts: np.ndarray

    def take(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(row, column) values. Every one of `rows` must reach the last of `columns`."""
        windows = np.lib.stride_tricks.sliding_window_view(self.values, columns.max() + 1)
        return windows[self.starts[rows]].take(columns, axis=1)


def with_commas(text: str) -> bytes:
    """Undoes what a spreadsheet does to a log: other separators, quotes and padding."""
    plain = text.replace("−", "-").encode().translate(_TO_COMMAS, b'"')
    return plain.replace(b", ", b",").replace(b" ,", b",") if b" " in plain else plain


def parse_rows(rows: Sequence[bytes]) -> Buffers:
    """Reads at least one row of integers of up to four digits, between commas or spaces."""
    parsed = [_parse(rows[block]) for block in blocks(len(rows), 4 * max(len(rows[0]), 256))]
    values, counts, clean = (np.concatenate(part) for part in zip(*parsed, strict=True))
    return Buffers(values, counts.cumsum() - counts, counts * clean)


def row_starts(rows: Sequence[bytes]) -> np.ndarray:
    """Where each row, and one more, would begin if one character stood between them."""
    return (np.fromiter([-1, *map(len, rows)], np.intp) + 1).cumsum()


def _parse(rows: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the numbers, how many each row has, and which rows are free of anything else."""
    margin = _MAX_DIGITS + 1
    text = np.frombuffer(b" ".join([b" " * margin, *rows, b""]), np.uint8)
    digits = text - ord("0")
    is_digit = digits < 10
    is_minus = text == ord("-")

    def back(array: np.ndarray, steps: int) -> np.ndarray:
        return array[margin - steps : -1 - steps]

    # At every character, the value of the number that would end there.
    in_number = back(is_digit, 0).copy()
    magnitude = back(digits, 0).astype(np.int16)
    negative = np.zeros(len(in_number), bool)
    for place in range(1, margin):
        negative |= in_number & back(is_minus, place)
        in_number &= back(is_digit, place)
        if not in_number.any():
            break
        magnitude += (back(digits, place) * in_number.view(np.uint8)) * np.int16(10**place)
    magnitude *= 1 - 2 * negative.view(np.int8)

    next_is_digit = is_digit[margin + 1 :]
    is_gap = (text == ord(",")) | (text == ord(" "))
    is_sign = back(is_minus, 0) & back(is_gap, 1) & next_is_digit
    wrong = in_number | ~(back(is_digit, 0) | back(is_gap, 0) | is_sign)

    number_ends = (back(is_digit, 0) & ~next_is_digit).nonzero()[0]
    starts = row_starts(rows)
    counts = np.diff(number_ends.searchsorted(starts))
    clean = np.diff(wrong.nonzero()[0].searchsorted(starts)) == 0
    return magnitude.take(number_ends), counts, clean
