"""`--config NAME|FILE` and `--config.FIELD=VALUE`."""

import dataclasses
import functools
import re
import typing
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from csijax.config.overrides import unknown_field, with_changes
from csijax.errors import InputError

if TYPE_CHECKING:
    from csijax.config import Config


def define_config_flag(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "config",
        "default",
        "a recipe's name or Python file (default: default); --config.FIELD=VALUE changes a field",
        flag_values=flags,
    )


def read_config(flags: absl_flags.FlagValues, arguments: list[str]) -> "Config":
    """The chosen config with its overrides, which are the `arguments` that `flags` did not know."""
    from csijax.config import load_config

    config = load_config(flags.config)
    return with_changes(config, read_changes(flags, arguments, [config]))


def read_changes(
    flags: absl_flags.FlagValues, arguments: list[str], configs: Sequence["Config"]
) -> dict[str, Any]:
    """The value of each `--config.FIELD` flag, typed as in the first of `configs` that has it."""
    from ml_collections import config_dict, config_flags

    known: dict[str, Any] = {}
    for config in configs:
        known = _plain_fields(config) | known
    named = [m[1] for text in arguments if (m := re.match(r"--?(?:no)?config\.([^=]*)", text))]
    fields = config_dict.ConfigDict()
    for path in named:
        if path not in known:
            raise unknown_field(path, list(known))
        *parents, name = path.split(".")
        part = fields
        for parent in parents:
            if parent not in part:
                part[parent] = config_dict.ConfigDict()
            part = part[parent]
        part[name] = known[path]
    overrides = absl_flags.FlagValues()
    for name in set(flags) - {"config"}:
        overrides[name] = flags[name]  # so that a misspelt flag gets absl's suggestion
    argv = ["csijax", *arguments]
    config_flags.DEFINE_config_dict("config", fields, flag_values=overrides, sys_argv=argv)
    if unused := overrides(argv)[1:]:
        raise InputError(f"Unexpected argument {unused[0]!r}. See --help for the flags.")
    return {
        path: functools.reduce(lambda part, name: part[name], path.split("."), overrides.config)
        for path in named
    }


def _plain_fields(settings: Any) -> dict[str, Any]:
    """By path, the fields that a flag can set, each as a value from which to tell its type."""
    from ml_collections import config_dict

    fields: dict[str, Any] = {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        plain = _plain_type(field.type)
        if dataclasses.is_dataclass(value):
            fields |= {f"{field.name}.{path}": own for path, own in _plain_fields(value).items()}
        elif value is None and plain:
            fields[field.name] = config_dict.placeholder(plain)
        elif isinstance(value, int | float | str | tuple):
            fields[field.name] = float(value) if plain is float and type(value) is int else value
    return fields


def _plain_type(annotation: Any) -> type | None:
    """`int` for `int | None`. Under `from __future__ import annotations`, that comes as text."""
    if isinstance(annotation, str):
        declared = [name.strip() for name in annotation.split("|")]
    else:
        declared = [
            getattr(kind, "__name__", "") for kind in typing.get_args(annotation) or [annotation]
        ]
    return next((kind for kind in (bool, float, int, str) if kind.__name__ in declared), None)
