"""Getting a config by name or from a file."""

import dataclasses

from csijax.config.definitions import code_digest, load_definition
from csijax.config.schema import Config
from csijax.files import PathLike


def load_config(name: PathLike = "default") -> Config:
    """A recipe that ships with csijax, by name, or the `get_config()` of a Python file."""
    config, path = load_definition(Config, name)
    if path.stem == str(name):
        return dataclasses.replace(config, name=path.stem)
    return dataclasses.replace(config, name=path.stem, source=code_digest(path))


def as_config(config: Config | PathLike) -> Config:
    """A config, given as itself, by name or by its file."""
    return config if isinstance(config, Config) else load_config(config)
