"""Names as people type them: which spellings are one name, and in what order names go."""

import collections
import logging
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")
_logger = logging.getLogger(__name__)
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_MISSING = {"nan", "NaN", "<NA>", "NaT", "#N/A"}  # as NumPy, pandas and Excel write a blank


def tidy(name: str) -> str:
    """`name` with its accents composed, and without padding or invisible characters."""
    return " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())


def as_name(value: object) -> str:
    """Converts a value from an array or a table to text: `3` for 3.0, blank for a missing one."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if value is None or text in _MISSING:
        return ""
    return text.removesuffix(".0") if isinstance(value, numbers.Real) else text


def fold(name: str) -> str:
    """Equal for names that differ only in letter case, padding or Unicode form."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `r2` before `r10`."""
    pieces = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Lists the items under each key, in their order."""
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def group_numbers(names: Sequence[str]) -> np.ndarray:
    """Replaces each name with its rank among the distinct names."""
    return np.unique(names, return_inverse=True)[1]


def interleaved(items: Iterable[_Item], key: Callable[[_Item], object]) -> list[_Item]:
    """Orders the items in rounds: the first one with each key, then the second, and so on."""
    ranked = (pair for group in grouped(items, key).values() for pair in enumerate(group))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


def merge_spellings(field: str, names: Iterable[str]) -> dict[str, str]:
    """Maps each of `names` to the commonest spelling of that name.

    People's numbers are also merged across leading zeros, which spreadsheets drop: two people
    taken for one cost a fold, but one taken for two is a leak.
    """
    variants = collections.defaultdict(list)
    for name, _ in collections.Counter(sorted(names)).most_common():
        key = fold(name)
        if field == "subject":
            key = re.sub(r"(?<![\d.])0+(?=\d)", "", key)
        variants[key].append(name)
    chosen: dict[str, str] = {}
    for spellings in variants.values():
        chosen |= dict.fromkeys(spellings, tidy(spellings[0]))
        if len(spellings) > 1:
            listed = " and ".join(map(repr, spellings))
            _logger.info("Taking %s as one %s, %r.", listed, field, chosen[spellings[0]])
    return chosen


def respelled(rows: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Applies `merge_spellings` to each field of `rows`, which all have the same fields."""
    fields = rows[0] if rows else {}
    spellings = {field: merge_spellings(field, (row[field] for row in rows)) for field in fields}
    return [{field: spellings[field][value] for field, value in row.items()} for row in rows]
