"""Choosing the CSI among named arrays: variables, the keys of JSON, or columns that hold lists."""

import dataclasses
import math
import re
from collections.abc import Mapping

import numpy as np

from csijax.captures.options import ReadOptions
from csijax.captures.tables import columns
from csijax.captures.tables.matrix import Table
from csijax.errors import InputError, some_of, unknown_name

_CSI = columns.words("csi|data|iq|subcarriers")
_RATE = re.compile(r"(.*\.)?((sampl(e|ing)|packet|frame)_?)?(rate|fs|fps)(_hz)?")
_DURATION = re.compile(r"(?:.*\.)?duration_(m?s)")


def to_table(variables: Mapping[str, np.ndarray], options: ReadOptions, format: str) -> Table:
    """The array that holds the CSI, with any phases and the vectors beside it."""
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "iufc"}
    name = options.variable or ""
    if name and name not in numeric:
        raise unknown_name("variable", name, numeric)
    given = {columns.key(options.time_column), columns.key(options.label_column)}
    table = (
        Table(numeric[name], format, name)
        if name
        else _choose(
            {n: array for n, array in numeric.items() if columns.key(n) not in given}, format
        )
    )
    vectors = {
        name: array.ravel()
        for name, array in variables.items()
        if name != table.name and array.size == max(array.shape, default=1) > 0
    }
    scalars = {columns.key(n): float(a.real.item()) for n, a in numeric.items() if a.size == 1}
    return dataclasses.replace(table, fields=vectors, rate=_rate(scalars, table.values))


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
