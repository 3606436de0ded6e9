"""One JSON object for each packet, a line each or in a list, as RuView and many loggers write."""

import collections
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.tables import columns, table, variables
from csijax.captures.tables.dialect import is_list
from csijax.errors import InputError

_START = re.compile(r'^[ \[]*\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_DEEPEST = 4
_MOST_KEYS = 200

_Record = dict[str, Any]


def recognises(head: str) -> bool:
    start = head[: 1 << 14]
    if "{" not in start or not (found := _START.search(start)):
        return False
    is_first = not start[: found.start()].strip("[ \r\n")
    return is_first or len(_START.findall(start)) > start.count("\n") / 2


def parse(text: str, options: ReadOptions) -> Capture:
    try:
        objects = [json.loads(text)]
    except (ValueError, RecursionError):
        objects = list(map(_load_line, table.split_lines(text)))
    records = [record for one in objects for record in _flatten({"": one}, "", _DEEPEST)]
    # Records without CSI are other messages, such as RuView's vitals. Broken lines are counted.
    kinds = collections.Counter(_buffer_keys(record) for record in records)
    keys = max(kinds, key=lambda keys: kinds[keys] * bool(keys), default=())
    if options.variable and any(options.variable in kind for kind in kinds):
        keys = (options.variable,)
    if not keys:
        raise InputError("No JSON object in it has a list of numbers. Save it as CSV.")
    records = [r for r in records if r.get("", 0) is None or all(key in r for key in keys)]
    if len(records) == 1:  # one object that holds whole arrays
        arrays = {name: variables.to_array(value) for name, value in records[0].items()}
        return variables.parse(arrays, options, "json")

    arrays = {
        key: variables.stack([record.get(key) for record in records], options) for key in keys
    }
    whole = [record for record in records if keys[0] in record]
    names = [name for name, value in whole[len(whole) // 2].items() if not isinstance(value, list)]
    for name in names[:_MOST_KEYS]:
        arrays.setdefault(name, np.array([str(record.get(name, ""))[:200] for record in records]))
    return variables.parse(arrays, options, "json", is_listed=True)


def _load_line(line: str) -> Any:
    try:
        return json.loads(line.strip().rstrip(","))
    except (ValueError, RecursionError):
        return None if line.lstrip().startswith("{") else {}


def _flatten(record: _Record, prefix: str, depth: int) -> Iterator[_Record]:
    """Flat records with keys like `a.b`. A list of objects gives a record for each of them."""
    flat: _Record = {}
    children: list[_Record] = []
    for key, value in record.items():
        inner = f"{prefix}{key}." if key else prefix
        if isinstance(value, dict) and depth:
            first, *more = _flatten(value, inner, depth - 1)
            flat |= first
            children = [first, *more] if more else children
        elif isinstance(value, list) and value and isinstance(value[0], dict) and depth:
            items = [item for item in value if isinstance(item, dict)]
            found = [child for item in items for child in _flatten(item, inner, depth - 1)]
            children = found if any(map(_buffer_keys, found)) else children
        else:
            flat[prefix + key] = value
    yield from [flat | child for child in children] or [flat]


def _buffer_keys(record: _Record) -> tuple[str, ...]:
    """The keys that hold a long list, also as text."""
    return tuple(key for key, value in record.items() if _is_buffer(value))


def _is_buffer(value: Any) -> bool:
    if isinstance(value, list) and value:
        return len(value) >= columns.FEWEST_SUBCARRIERS or isinstance(value[0], list)
    return isinstance(value, str) and is_list(value.strip("[]"))
