"""A trained model, and the folder that holds one."""

import dataclasses
import functools
import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from csijax.config import Config, as_config, describe
from csijax.config.serialization import rebuild, upgrade_description
from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json, replacing, write_json
from csijax.inference.classifier import Arrays, Forward

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"

_EXTRA = "extras/"
_REMEDY = "Copy the model again, or delete its folder and repeat the command that made it."


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A trained classifier.

    Attributes:
        classes: The sorted labels of its training examples.
        arrays: Its weights and statistics, by path.
        extras: Further arrays, for what is built on the classifier.
        facts: JSON values: whom it was trained on, the input it expects, its score.
    """

    forward: Forward
    classes: tuple[str, ...]
    arrays: Mapping[str, np.ndarray]
    extras: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    facts: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def config(self) -> Config:
        return self.forward.config

    @property
    def example_shape(self) -> tuple[int, ...]:
        return self.forward.example_shape

    def log_probabilities(self, examples: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """(example, class). A row does not depend on the other examples."""
        if not len(examples):
            return np.zeros((0, len(self.classes)), np.float32)
        return self.apply(self.forward.log_probabilities, examples)

    def apply(
        self, function: Callable[[Arrays, Any], Any], examples: Sequence[np.ndarray] | np.ndarray
    ) -> np.ndarray:
        """The rows that a jitted `function(arrays, batch)` gives for `examples`.

        Batches have one size, so that a recording gets the same bits alone as among thousands.
        They go to this host's devices in turn.
        """
        size = 16 if jax.default_backend() == "cpu" else 128
        rows = []
        for turn, start in enumerate(range(0, len(examples), size)):
            batch = np.zeros((size, *self.example_shape), np.float32)
            for row in range(min(size, len(examples) - start)):
                batch[row] = examples[start + row]
            arrays = self._on_devices[turn % len(self._on_devices)]
            rows.append(function(arrays, batch))
        return np.concatenate(jax.device_get(rows))[: len(examples)]

    @functools.cached_property
    def _on_devices(self) -> list[Arrays]:
        return [jax.device_put(dict(self.arrays), device) for device in jax.local_devices()]

    def save(self, folder: PathLike) -> None:
        arrays = {**self.arrays, **{_EXTRA + name: array for name, array in self.extras.items()}}
        weights = safetensors.numpy.save({n: np.asarray(a, order="C") for n, a in arrays.items()})
        with replacing(Path(folder, WEIGHTS_FILE)) as draft:
            draft.write_bytes(weights)
        record = {
            "format_version": FORMAT_VERSION,
            "classes": self.classes,
            "example_shape": self.example_shape,
            "config": describe(self.config),
            "weights_crc32": zlib.crc32(weights),
            "facts": self.facts,
        }
        write_json(Path(folder, MODEL_FILE), record)


def load_model(
    path: PathLike, fold: int | None = None, config: Config | PathLike | None = None
) -> Model:
    """The model of a run, or the one in a model's own folder.

    Args:
        fold: Take the model that this fold of a cross-validation trained.
        config: The config or its file, if it has parts of your own. Their code is never stored.
    """
    folder = _model_folder(Path(path), fold)
    record = read_json(folder / MODEL_FILE, _REMEDY)
    check_format_version(record, FORMAT_VERSION, folder)
    weights = (folder / WEIGHTS_FILE).read_bytes()
    if zlib.crc32(weights) != record.get("weights_crc32"):
        raise InputError(f"{folder / WEIGHTS_FILE} is damaged. {_REMEDY}")
    own = None if config is None else as_config(config)
    try:
        rebuilt = rebuild(upgrade_description(record["config"]), own)
        classes, facts = tuple(record["classes"]), record["facts"]
        forward = Forward(rebuilt, tuple(record["example_shape"]), len(classes))
    except (KeyError, TypeError, AttributeError, ImportError) as error:
        raise InputError(
            f"{folder / MODEL_FILE} describes no config that can be built ({error}). {_REMEDY}"
        ) from error
    if own and own.source != rebuilt.source:
        _log.warning("The config file has changed since %s was trained.", folder)
    stored = safetensors.numpy.load(weights)
    arrays = {name: array for name, array in stored.items() if not name.startswith(_EXTRA)}
    extras = {name.removeprefix(_EXTRA): stored[name] for name in stored.keys() - arrays.keys()}
    return Model(forward, classes, arrays, extras, facts)


def _model_folder(path: Path, fold: int | None) -> Path:
    candidates = [path, path / "model"] if fold is None else [path / f"fold_{fold}" / "model"]
    for folder in candidates:
        if (folder / MODEL_FILE).is_file():
            return folder
    folds = sorted(
        int(file.parts[-3].removeprefix("fold_")) for file in path.glob(f"fold_*/*/{MODEL_FILE}")
    )
    if folds:
        raise InputError(
            f"{path} has only the models of folds {', '.join(map(str, folds))}. Choose one with "
            "--fold, or fit one on everyone with `csijax train --split none`."
        )
    problem = "holds no finished model" if path.exists() else "does not exist"
    raise InputError(f"{path} {problem}. Name the --workdir of a finished `csijax train`.")
