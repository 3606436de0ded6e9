"""The start and end columns of a table, in any locale's way of writing numbers."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from csijax.captures.timing import Span
from csijax.datasets.names import fold
from csijax.errors import InputError

_Times = Mapping[int, tuple[str, str]]
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?")
# A mark is known to group thousands if it is no decimal mark, or if the other one follows.
_GROUPED = re.compile(r"\d{1,3}(?:([ '])\d{3})+(?:[.,]\d+)?|\d{1,3}(?:([.,])\d{3})+(?!\2)[.,]\d+")


def parse_spans(table: Path, times: _Times, delimiter: str) -> dict[int, Span | None]:
    """Each line's segment, from its start and end as typed. None where both are blank."""
    _check_decimal_marks(table, times, delimiter)
    parsed: dict[tuple[str, str], Span | None] = {("", ""): None}
    for line, pair in times.items():
        if pair not in parsed:
            parsed[pair] = _span(f"{table}, line {line}", *pair)
    return {line: parsed[pair] for line, pair in times.items()}


def _check_decimal_marks(table: Path, times: _Times, delimiter: str) -> None:
    """Refuses times in which a mark could separate either decimals or thousands."""
    cells = [(line, text) for line, pair in times.items() for text in pair]
    for mark, other, is_usual in [(",", ".", delimiter == ";"), (".", ",", True)]:
        marked = [(line, text) for line, text in cells if mark in text and other not in text]
        like_thousands = all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) for _, text in marked)
        if marked and like_thousands and (not is_usual or any(other in text for _, text in cells)):
            line, text = marked[0]
            raise InputError(
                f"{table}, line {line}: {text!r} could be {text.replace(mark, '.')} or "
                f"{text.replace(mark, '')} seconds. Write every time with a decimal point and "
                "no thousands separator."
            )


def _span(where: str, start: str, end: str) -> Span:
    span = Span(_seconds(where, start) if start else 0.0, _seconds(where, end) if end else math.inf)
    if span.end <= span.start:
        raise InputError(f"{where}: the end, {end}, is not after the start, {start or 0}.")
    return span


def _seconds(where: str, typed: str) -> float:
    text = fold(typed)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if not _NUMBER.fullmatch(text):
        raise InputError(
            f"{where}: {typed!r} is not a time. Give seconds from the first packet, such as 12.5."
        )
    return float(text.replace(",", "."))
