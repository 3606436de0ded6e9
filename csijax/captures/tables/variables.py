"""Choosing the CSI among named arrays: variables, the keys of JSON, or columns that hold lists."""

import base64
import collections
import contextlib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.tables import behaviour, columns, pairs
from csijax.captures.tables.dialect import ENCODED, is_list
from csijax.captures.tables.matrix import Table, to_capture
from csijax.errors import InputError, some_of, unknown_name

MOST_VALUES = 100_000_000
_CSI = columns.words("csi|data|iq|subcarriers")
_RATE = re.compile(r"(.*\.)?((sampl(e|ing)|packet|frame)_?)?(rate|fs|fps)(_hz)?")
_DURATION = re.compile(r"(?:.*\.)?duration_(m?s)")


def parse(
    variables: Mapping[str, np.ndarray], options: ReadOptions, format: str, is_listed: bool = False
) -> Capture:
    """Reads the array that holds the CSI, with any phases and the vectors beside it."""
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "iufc"}
    if options.variable is None:
        given = {columns.key(options.time_column), columns.key(options.label_column)}
        table = _choose({n: a for n, a in numeric.items() if columns.key(n) not in given}, format)
    elif options.variable in numeric:
        table = Table(numeric[options.variable], format, options.variable)
    else:
        raise unknown_name("variable", options.variable, numeric)
    for name, array in variables.items():
        if name != table.name and array.size == max(array.shape, default=1) > 0:
            table.fields[name] = array.ravel()
    scalars = {columns.key(n): float(a.real.item()) for n, a in numeric.items() if a.size == 1}
    table.rate, table.is_listed = _rate(scalars, table.values), is_listed
    return to_capture(table, options)


def to_array(value: Any) -> np.ndarray:
    """A number or a list, also as text or as bytes in hexadecimal or Base64; else empty."""
    if isinstance(value, str) and is_list(value.strip("[]")):
        for decode in (bytes.fromhex, base64.b64decode) if ENCODED.fullmatch(value) else ():
            with contextlib.suppress(ValueError):
                return np.frombuffer(decode(value), np.int8)
        value = re.findall(r"[^][,;\s]+", value)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return np.array(value, float)
    return np.array([str(item)[:200] for item in value] if isinstance(value, list) else [], str)


def stack(values: Iterable[Any], options: ReadOptions) -> np.ndarray:
    """Each packet's `to_array` in one array, with NaN for those that lack the commonest shape.

    Raw buffers of other lengths are kept, and padded with NaN.
    """
    rows = [row if row.dtype.kind != "U" else np.zeros(0) for row in map(to_array, values)]
    shapes = collections.Counter(row.shape for row in rows if row.size > 1)
    shape = max(shapes, key=lambda shape: shapes[shape], default=(1,))
    usual = np.array([row for row in rows if row.shape == shape][:32])
    is_raw = usual.ndim == 2 and pairs.are_raw(behaviour.sample(usual), options)
    if is_raw:
        shape = (min(max(row.size for row in rows), 8 * shape[0]),)
    if len(rows) * math.prod(shape) > MOST_VALUES:
        raise InputError(f"It holds more than {MOST_VALUES:,} values. Split it, or save .npy.")
    stacked = np.full((len(rows), *shape), np.nan)
    for target, row in zip(stacked, rows, strict=True):
        if row.shape == shape or (is_raw and row.ndim == 1 and row.size <= shape[0]):
            target[: len(row)] = row
    return stacked


def _choose(arrays: Mapping[str, np.ndarray], format: str) -> Table:
    if not arrays:
        raise InputError(
            "It holds no array of numbers. Save the CSI as one array, not as cells or objects."
        )
    names = [name for name, array in arrays.items() if array.size > max(array.shape, default=1)]
    wide = [n for n in names if arrays[n].size >= columns.FEWEST_SUBCARRIERS * max(arrays[n].shape)]
    names = wide or names or list(arrays)
    parts = columns.find_parts(names)
    if parts and arrays[parts[0]].shape == arrays[parts[1]].shape:
        first, second = arrays[parts[0]], arrays[parts[1]].real
        if parts[2] == "phases" and not np.iscomplexobj(first):
            return Table(first, format, parts[0], phases=second)
        return Table(first if parts[2] == "phases" else first + 1j * second, format, parts[0])
    likely = [name for name in names if not columns.PHASE.search(columns.key(name))]
    if len(likely) > 1:
        likely = [name for name in likely if _CSI.search(columns.key(name))]
    if len(likely) == 1:
        return Table(arrays[likely[0]], format, likely[0])
    listing = some_of((f"{name} {arrays[name].shape}" for name in names), 8)
    raise InputError(
        f"It holds {'several arrays' if len(names) > 1 else 'phases alone'}: {listing}. "
        "Choose the CSI with `variable=`."
    )


def _rate(scalars: Mapping[str, float], values: np.ndarray) -> float | None:
    """Packets per second, from a scalar that gives them or the length of the recording."""
    for name, value in scalars.items():
        if not 0 < value < math.inf or not values.ndim:
            continue
        if _RATE.fullmatch(name) and 1e-2 < value < 1e5:
            return value
        if (duration := _DURATION.fullmatch(name)) and 1e-3 < value < 1e9:
            return len(values) / value * (1e3 if duration[1] == "ms" else 1)
    return None
