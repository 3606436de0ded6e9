"""Splitting an ESP32 log into rows and picking out their fields, all rows at once."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

import numpy as np

from csijax.captures import clock
from csijax.captures.formats import records
from csijax.captures.formats.esp32 import integers
from csijax.errors import InputError

_MARK = b"CSI_DATA,"
_AS_PRINTED = re.compile(_MARK + rb"\w*,[\w:]{17},-?\d+,\d")
_SHORTEST_ARRAY = 50
_ARRAY_END = re.compile(rb"\](?<=[-\d, ]{%d}\])" % _SHORTEST_ARRAY)
_DECIMAL_COMMA = re.compile(r'(?<=[;\t|"])(\d+),(?=\d+[;\t|"])')

# How many columns lie between the mark and the array.
_CSI_TOOL_COLUMNS, _CLASSIC_COLUMNS, _WIFI_6_COLUMNS = 24, 23, 13
# Positions among them.
_SENDER, _SECONDARY_CHANNEL, _CLASSIC_TIME, _WIFI_6_TIME = 1, 16, 17, 8
_SIG_MODE, _BANDWIDTH, _STBC = 4, 6, 10

_MOST_DIGITS = 10
_ADDRESS_CHARACTERS = 17
_HEX_VALUES = np.full(256, -1)
_HEX_VALUES[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_HEX_POSITIONS = np.flatnonzero(np.arange(_ADDRESS_CHARACTERS) % 3 != 2)


class OtherColumnsError(InputError):
    """The rows have columns added or removed, so only the reader of tables can take them."""


@dataclasses.dataclass(frozen=True)
class Rows:
    """One entry for each row that was begun. The others mean nothing where `is_whole` is false."""

    is_whole: np.ndarray
    senders: np.ndarray
    seconds: np.ndarray
    is_csi_tool: np.ndarray
    flags: list[np.ndarray]  # the arguments of `layouts.candidates` after the first
    first_word_invalid: np.ndarray
    lengths: np.ndarray
    buffers: integers.Buffers
    unmarked: int  # how many more rows lost their beginning


def split(text: str) -> Rows:
    """Rows begin at the mark, not at a line break, so that one run into a cut one survives."""
    log = text.encode()
    if not _AS_PRINTED.search(log, endpos=1 << 16):
        log = integers.with_commas(_DECIMAL_COMMA.sub(r"\1.", text)).upper()
    before, *rows = log.split(_MARK)
    # A header can have the mark as a column's name.
    heads, _, rests = _partition(rows[before[-4:].lower() == b"len," :], b"[")
    arrays, closers, afters = _partition(rests, b"]")
    between = [before, *(after for after in afters if len(after) > _SHORTEST_ARRAY)]

    fields = _Fields(heads)
    # Its first column is a role, such as AP. With a number there, it is esp-csi plus a column.
    is_csi_tool = (fields.counts == _CSI_TOOL_COLUMNS) & (fields.last_character(0) - ord("0") > 9)
    is_classic = is_csi_tool | (fields.counts == _CLASSIC_COLUMNS)
    senders = fields.address(_SENDER)
    is_whole = (is_classic | (fields.counts == _WIFI_6_COLUMNS)) & (senders >= 0)
    if not is_whole.any():
        raise OtherColumnsError(
            "No row has the columns that ESP32-CSI-Tool or esp-csi prints. Give the log with its "
            "columns and numbers as the tool wrote them."
        )
    is_whole &= np.fromiter(map(len, closers), bool)
    microseconds = fields.integer(np.where(is_classic, _CLASSIC_TIME, _WIFI_6_TIME))
    secondary = np.where(is_classic, fields.integer(_SECONDARY_CHANNEL), 0)
    # ESP32-CSI-Tool ends on the length; esp-csi on the length and the first-word flag.
    last = fields.integer(fields.counts - 1)
    lengths = np.where(is_csi_tool, last, fields.integer(fields.counts - 2))
    return Rows(
        is_whole=is_whole & ~np.isnan(microseconds + secondary + lengths),
        senders=senders,
        # Some versions print the counter as a signed number.
        seconds=microseconds / 1e6 + clock.COUNTER_PERIOD * (microseconds < 0),
        is_csi_tool=is_csi_tool,
        flags=[is_classic, secondary > 0, *map(fields.is_set, (_SIG_MODE, _BANDWIDTH, _STBC))],
        first_word_invalid=is_csi_tool | (last != 0),
        lengths=lengths,
        buffers=integers.parse_rows(arrays),
        unmarked=len(_ARRAY_END.findall(b"\n".join(between))),
    )


def _partition(rows: Sequence[bytes], mark: bytes) -> list[Sequence[bytes]]:
    """What each row has before `mark`, the mark if it is there, and what follows."""
    return [*zip(*map(bytes.partition, rows, itertools.repeat(mark)), strict=True)] or [()] * 3


class _Fields:
    """The fields of some rows, each field ended by a comma."""

    def __init__(self, rows: Sequence[bytes]) -> None:
        margin = b" " * _ADDRESS_CHARACTERS
        self._text = b",".join([margin, *rows, b""])
        self._commas = records.search(self._text, lambda octets: octets == ord(","))
        self._firsts = self._commas.searchsorted(integers.row_starts(rows) + len(margin))
        self.counts = np.diff(self._firsts) - 1

    def _ends(self, column: np.ndarray | int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The last `width` characters up to the end of each row's field, and the field's size."""
        before = self._firsts[:-1] + column
        start, end = (self._commas.take(before + side, mode="clip") for side in (0, 1))
        return records.gather_rows(self._text, end - width, width), end - start - 1

    def last_character(self, column: int) -> np.ndarray:
        ends = self._commas.take(self._firsts[:-1] + column + 1, mode="clip")
        return np.frombuffer(self._text, np.uint8)[ends - 1]

    def is_set(self, column: int) -> np.ndarray:
        """Which rows have anything but 0 in a field of one digit."""
        return np.asarray(self.last_character(column) != ord("0"))

    def integer(self, column: np.ndarray | int) -> np.ndarray:
        """As floats, with NaN for anything but an integer."""
        characters, sizes = self._ends(column, _MOST_DIGITS + 1)
        places = np.arange(_MOST_DIGITS, -1, -1)[:, None]
        characters = np.ascontiguousarray(characters.T)
        is_sign = (characters == ord("-")) & (places == sizes - 1)
        digits = (characters - ord("0")) * ((places < sizes) & ~is_sign)
        negative = is_sign.any(axis=0)
        valid = (digits.max(axis=0) < 10) & (sizes > negative) & (sizes <= _MOST_DIGITS + negative)
        magnitude = (digits * 10.0**places).sum(axis=0)
        return np.where(valid, np.where(negative, -magnitude, magnitude), np.nan)

    def address(self, column: int) -> np.ndarray:
        """MAC addresses as integers, negative for anything else."""
        characters, sizes = self._ends(column, _ADDRESS_CHARACTERS)
        nibbles = _HEX_VALUES.take(characters.T[_HEX_POSITIONS])
        valid = (sizes == _ADDRESS_CHARACTERS) & (nibbles.min(axis=0) >= 0)
        return np.where(valid, (nibbles << np.arange(44, -1, -4)[:, None]).sum(axis=0), -1)
