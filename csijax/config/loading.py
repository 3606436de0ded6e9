"""Getting a config by name or from a file, and naming it truthfully."""

import dataclasses
import os

from csijax.config.definitions import code_digest, load_definition, shipped_files
from csijax.config.identity import own_code_digest
from csijax.config.overrides import differences
from csijax.config.schema import Config
from csijax.errors import some_of, wrong_type
from csijax.files import PathLike

_UNTITLED = ("seed", "name", "source")
# The configs that users' files gave, by `source`, to tell whether one was changed afterwards.
_FROM_FILES: dict[str | None, Config] = {}


def load_config(name: PathLike = "default") -> Config:
    """Loads a recipe that ships with csijax, by name, or the `get_config()` of a Python file.

    >>> load_config("cnn2d").batch_size
    32
    """
    config, path = load_definition(Config, name)
    if path.stem == str(name):
        return dataclasses.replace(config, name=path.stem)
    config = dataclasses.replace(config, name=path.stem, source=code_digest(path))
    _FROM_FILES[config.source] = config
    return config


def as_config(config: Config | PathLike) -> Config:
    """Returns a config, given as itself, by name or by its file, with `source` up to date."""
    if isinstance(config, str | os.PathLike):
        return load_config(config)
    if not isinstance(config, Config):
        accepted = (
            "a Config, the name of a recipe or a Python file (for a model: Config(model=...))"
        )
        raise wrong_type("config", config, accepted)
    digest, loaded = own_code_digest(config), _FROM_FILES.get(config.source)
    if digest is None or (loaded and own_code_digest(loaded) == digest):
        return config
    return dataclasses.replace(config, source=digest)


def recipe_title(config: Config) -> str:
    """Names a config and what was changed in it, as in "default with max_steps=100"."""
    named = [loaded for loaded in _FROM_FILES.values() if loaded.name == config.name]
    if config.name in shipped_files(Config) and config.source not in _FROM_FILES:
        named = [load_config(config.name)]
    if not named:
        is_unnamed = config.name == Config.name
        return type(config.model).__name__ if is_unnamed else config.name
    changes = differences(named[-1], config)
    if named[-1].precision == "auto":  # which a run replaces by the machine's
        changes.pop("precision", None)
    # Each loading of a file defines its classes anew, but their text stays the same.
    changed = [
        f"{at}={new}" for at, (old, new) in changes.items() if old != new and at not in _UNTITLED
    ]
    return f"{config.name} with {some_of(changed, 3)}" if changed else config.name
