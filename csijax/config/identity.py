"""Telling recipes apart when they hold a user's own code, which a run never stores."""

import dataclasses
import functools
import hashlib
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
)
_PLAIN = (type(None), bool, int, float, complex, str, bytes, slice, range, type(...))


def own_code_digest(config: Any) -> str | None:
    """Hashes the parts of a config that are not csijax's. None if there are none.

    The digest covers their bytecode and all that it refers to in the user's modules or notebook,
    and the state of objects such as a scikit-learn classifier. It leaves out installed libraries'
    code, and the plain fields of dataclasses, which a run records as they are.
    """
    tokens = list(_part_tokens(config, {}))
    return hashlib.sha256(repr(tokens).encode()).hexdigest()[:16] if tokens else None


def _part_tokens(part: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if isinstance(part, tuple | list):
        for item in part:
            yield from _part_tokens(item, seen)
    elif dataclasses.is_dataclass(part) and not isinstance(part, type):
        if not type(part).__module__.startswith("csijax."):
            yield from _tokens(type(part), seen)
        fields = [getattr(part, field.name) for field in dataclasses.fields(part)]
        yield from _part_tokens(fields, seen)
    elif not isinstance(part, str | int | float | None):
        yield from _tokens(part, seen)


def _tokens(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Yields plain values that differ whenever the behaviour of `value` may."""
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(repr(list(_tokens(item, seen))) for item in value)
    elif isinstance(value, tuple | list):
        yield [token for item in value for token in _tokens(item, seen)]
    elif hasattr(type(value), "__array__") and hasattr(value, "shape"):
        yield _array_token(value)
    elif id(value) not in seen:
        seen[id(value)] = value  # kept, so that no other object gets its id
        yield from _tokens(_constituents(value), seen)


def _array_token(array: Any) -> Any:
    try:
        values = np.asarray(array)
    except (TypeError, RuntimeError):  # such as a random key, or a tensor with a gradient
        return repr(array)
    data = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
    return values.shape, hashlib.sha256(data).hexdigest()


def _constituents(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        members = [(n, m) for n, m in vars(value).items() if callable(m) or not n.startswith("_")]
        return [value.__qualname__, *([] if _is_installed(value) else [value.__bases__, members])]
    if wrapped := getattr(value, "__wrapped__", None):  # jax.jit, staticmethod and other decorators
        return [wrapped]
    if isinstance(value, types.FunctionType):
        return _function_constituents(value)
    if hasattr(value, "get_params"):  # scikit-learn's settings, without what a fit has added
        return [type(value), value.get_params(deep=False)]
    # A library object's private attributes are caches and locks.
    state = getattr(value, "__dict__", {}).items()
    is_opaque = _is_installed(type(value))
    kept = [(name, item) for name, item in state if not (is_opaque and name.startswith("_"))]
    return [type(value), getattr(value, "__name__", None), kept]


def _function_constituents(function: types.FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    if _is_installed(function):
        return [function.__qualname__, cells]
    names = sorted(_names_in(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [
        m for m in [*used, *cells] if isinstance(m, types.ModuleType) and not _is_installed(m)
    ]
    used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, used]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(const) for const in code.co_consts if isinstance(const, types.CodeType))
    return set(code.co_names).union(*inner)


def _is_installed(value: Any) -> bool:
    module = value if isinstance(value, types.ModuleType) else sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return False
    file = getattr(module, "__file__", None) or ""
    return module.__name__ in sys.builtin_module_names or file.startswith(_LIBRARY_FOLDERS)
