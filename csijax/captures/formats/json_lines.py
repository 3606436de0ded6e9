"""One JSON object for each packet, a line each or in a list, as RuView and many loggers write."""

import collections
import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.tables import behaviour, columns, matrix, pairs, table, variables
from csijax.errors import InputError

_START = re.compile(r'^[ \[]*\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_HEX = re.compile(r"[0-9a-fA-F]{96,}")
_DEEPEST = 4
_MOST_KEYS, _MOST_VALUES = 200, 100_000_000

_Record = dict[str, Any]


def recognises(head: str) -> bool:
    start = head[: 1 << 14]
    return (
        "{" in start
        and (found := _START.search(start)) is not None
        and (
            not start[: found.start()].strip("[ \r\n")
            or len(_START.findall(start)) > start.count("\n") / 2
        )
    )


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
        raise InputError("No JSON object in it has a list of numbers for CSI. Give a capture file.")
    records = [r for r in records if r.get("", 0) is None or all(key in r for key in keys)]
    if len(records) == 1:  # one object that holds whole arrays
        arrays = {name: _array(value) for name, value in records[0].items()}
        return matrix.to_capture(variables.to_table(arrays, options, "json"), options)

    arrays = {key: _buffers([record.get(key) for record in records], options) for key in keys}
    example = next(
        record for record in records[len(records) // 2 :: -1] + records if keys[0] in record
    )
    for name in [name for name, value in example.items() if not isinstance(value, list)][
        :_MOST_KEYS
    ]:
        arrays.setdefault(name, np.array([str(record.get(name, ""))[:200] for record in records]))
    found = variables.to_table(arrays, options, "json")
    found = dataclasses.replace(found, time_axis=0, damage="cut or not finite")
    return matrix.to_capture(found, options)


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
    """The keys that hold a long list, or bytes written in hexadecimal."""
    return tuple(
        key
        for key, value in record.items()
        if (isinstance(value, str) and _HEX.fullmatch(value))
        or (
            isinstance(value, list)
            and value
            and (len(value) >= columns.FEWEST_SUBCARRIERS or isinstance(value[0], list))
        )
    )


def _array(value: Any) -> np.ndarray:
    """Numbers or text as an array. Anything else gives an empty one."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if isinstance(value, str) and _HEX.fullmatch(value):
            return np.frombuffer(bytes.fromhex(value), np.int8)
        return np.array(value, float)
    return np.array([str(item)[:200] for item in value] if isinstance(value, list) else [], str)


def _buffers(values: list[Any], options: ReadOptions) -> np.ndarray:
    """(packet, ...) in the commonest shape. Raw buffers of other lengths are padded with NaN."""
    rows = [row if row.dtype.kind != "U" else np.zeros(0) for row in map(_array, values)]
    shape = collections.Counter(row.shape for row in rows if row.size > 1).most_common(1) or [
        ((1,), 0)
    ]
    usual = [row for row in rows if row.shape == shape[0][0]]
    is_raw = (
        bool(usual)
        and usual[0].ndim == 1
        and pairs.are_raw(behaviour.sample(np.array(usual[:32])), options)
    )
    size = (min(max(row.size for row in rows), 8 * usual[0].size),) if is_raw else shape[0][0]
    if len(rows) * np.prod(size) > _MOST_VALUES:
        raise InputError(f"It holds more than {_MOST_VALUES:,} values. Split it, or save .npy.")
    stacked = np.full((len(rows), *size), np.nan)
    for target, row in zip(stacked, rows, strict=True):
        if row.shape == size or (is_raw and row.ndim == 1 and row.size <= size[0]):
            target[: len(row)] = row
    return stacked
