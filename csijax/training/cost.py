"""Estimating a step's memory and arithmetic from its jaxpr, before anything is compiled."""

import math
from collections.abc import Iterator
from typing import Any

from jax.extend import core

from csijax.training.placement import StepCost


def estimate_cost(jaxpr: core.ClosedJaxpr, batch: Any) -> StepCost:
    """The memory errs on the high side, as it takes no account of fusion."""
    arguments = sum(_bytes(variable.aval) for variable in jaxpr.jaxpr.invars)
    return StepCost(arguments + _peak_bytes(jaxpr.jaxpr), _bytes(batch), _flops(jaxpr.jaxpr))


def _peak_bytes(jaxpr: core.Jaxpr) -> int:
    """Walks backwards, keeping the arrays that a later equation still needs."""
    live = {variable for variable in jaxpr.outvars if isinstance(variable, core.Var)}
    size = peak = sum(_bytes(variable.aval) for variable in live)
    for equation in reversed(jaxpr.eqns):
        needed = {v for v in equation.invars if isinstance(v, core.Var)} - live
        size += sum(_bytes(variable.aval) for variable in needed)
        peak = max(peak, size + max(map(_peak_bytes, _inner(equation)), default=0))
        size -= sum(_bytes(variable.aval) for variable in live.intersection(equation.outvars))
        live = (live | needed).difference(equation.outvars)
    return peak


def _flops(jaxpr: core.Jaxpr) -> float:
    """Counts matrix products and convolutions. A scan counts once: its steps come in turn."""
    total = 0.0
    for equation in jaxpr.eqns:
        name, settings = equation.primitive.name, equation.params
        if name in ("dot_general", "conv_general_dilated"):
            first, second, result = (v.aval.shape for v in (*equation.invars, *equation.outvars))  # type: ignore[attr-defined]
            if name == "dot_general":
                summed = math.prod(first[axis] for axis in settings["dimension_numbers"][0][0])
            else:
                summed = math.prod(second) // second[settings["dimension_numbers"].rhs_spec[0]]
            total += 2 * summed * math.prod(result)
        total += max(map(_flops, _inner(equation)), default=0)
    return total


def _inner(equation: core.JaxprEqn) -> Iterator[core.Jaxpr]:
    for value in equation.params.values():
        for item in value if isinstance(value, tuple) else [value]:
            if isinstance(inner := getattr(item, "jaxpr", item), core.Jaxpr):
                yield inner


def _bytes(array: Any) -> int:
    return math.prod(array.shape) * array.dtype.itemsize if hasattr(array, "dtype") else 0
