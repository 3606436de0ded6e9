"""Changing a config's fields by dotted path, and saying what differs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from csijax.errors import InputError, unknown_name

Settings = TypeVar("Settings")


def field_paths(settings: Any) -> list[str]:
    """The path of every field, at any depth: `optimizer`, `optimizer.decay` and so on."""
    paths = []
    for name, value in _fields(settings).items():
        paths += [name, *(f"{name}.{path}" for path in field_paths(value))]
    return paths


def unknown_field(path: str, known: list[str]) -> InputError:
    """The error for a path that is not among `known`. It may only lack its beginning."""
    nested = [other for other in known if other.endswith(f".{path}")]
    return unknown_name("config field", path, nested or known)


def with_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A copy with new values, as in `{"imaging.size": 64}`. Each dataclass checks its own."""
    replaced = _changed(settings, {path: new for path, new in changes.items() if "." not in path})
    known = field_paths(replaced)
    inner: dict[str, dict[str, Any]] = {}
    for path, new in changes.items():
        if path not in known:
            raise unknown_field(path, known)
        name, _, rest = path.partition(".")
        if rest:
            inner.setdefault(name, {})[rest] = new
    return _changed(
        replaced, {name: with_changes(getattr(replaced, name), own) for name, own in inner.items()}
    )


def differences(before: Any, after: Any) -> dict[str, tuple[str, str]]:
    """The old and the new value, as text, of each field that differs."""
    found: dict[str, tuple[str, str]] = {}
    for (name, old), new in zip(_fields(before).items(), _fields(after).values(), strict=True):
        if dataclasses.is_dataclass(old) and type(old) is type(new):
            found |= {f"{name}.{path}": pair for path, pair in differences(old, new).items()}
        elif old != new:
            found[name] = (_text(old), _text(new))
    return found


def _fields(settings: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(settings):
        return {}
    return {f.name: getattr(settings, f.name) for f in dataclasses.fields(settings) if f.init}


def _changed(settings: Any, values: Mapping[str, Any]) -> Any:
    own = _fields(settings)
    return dataclasses.replace(settings, **{n: value for n, value in values.items() if n in own})


def _text(value: Any) -> str:
    """Short, and the same in every process: a part shows only what is not its default."""
    if dataclasses.is_dataclass(value):
        own = ", ".join(
            f"{field.name}={_text(getattr(value, field.name))}"
            for field in dataclasses.fields(value)
            if getattr(value, field.name) != field.default
        )
        return f"{type(value).__name__}({own})"
    if hasattr(value, "get_params"):
        return type(value).__name__
    return getattr(value, "__name__", type(value).__name__) if callable(value) else str(value)
