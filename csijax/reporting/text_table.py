"""Columns that line up in a terminal, in any script."""

import unicodedata
from collections.abc import Sequence

from tabulate import tabulate


def display_width(text: str) -> int:
    """Counts terminal columns: two for a Chinese character, none for an accent."""
    visible = [char for char in text if unicodedata.category(char) != "Mn"]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Pads the rows, with the first column aligned left and the others right."""
    align = ["left", *["right"] * (len(rows[0]) - 1)]
    return tabulate(rows, tablefmt="plain", colalign=align, disable_numparse=True)
