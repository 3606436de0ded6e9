"""The folder that holds a model: model.json, and its arrays in weights.safetensors."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from csijax.config import Config, as_config, describe
from csijax.config.serialization import rebuild, upgrade_description
from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json, replacing, write_json
from csijax.inference.forward import Forward
from csijax.inference.heads import head_name, head_type
from csijax.inference.heads.temperature import Temperature
from csijax.inference.model import Model
from csijax.inference.provenance import Provenance

_log = logging.getLogger(__name__)

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
_EXTRA = "extras/"  # before the names of arrays that are not the classifier's
_REMEDY = "Copy the model again, or delete its folder and repeat the command that made it."


def save_model(model: Model, folder: Path) -> None:
    """Writes a model. In the JSON, an array of a head or of the provenance stands as its name."""
    arrays = dict(model.arrays)

    def store(array: np.ndarray) -> str:
        arrays[name := f"{_EXTRA}{len(arrays)}"] = array
        return name

    heads = {head_name(head): msgspec.to_builtins(head, enc_hook=store) for head in model.heads}
    facts = msgspec.to_builtins(model.provenance, enc_hook=store)
    temperature = model.head(Temperature)
    weights = serialize_arrays(arrays)
    with replacing(folder / WEIGHTS_FILE) as draft:
        draft.write_bytes(weights)
    record = {
        "format_version": FORMAT_VERSION,
        "classes": model.trained_classes,
        "example_shape": model.example_shape,
        "config": describe(model.config),
        "weights_crc32": zlib.crc32(weights),
        "heads": heads,
        "facts": {**facts, "temperature": temperature and temperature.value},
    }
    write_json(folder / MODEL_FILE, record)


def serialize_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({n: np.asarray(array, order="C") for n, array in arrays.items()})


def load_model(
    path: PathLike, fold: int | None = None, config: Config | PathLike | None = None
) -> Model:
    """Loads the model of a run, or the one in a model's own folder.

    Args:
        fold: Take the model that this fold of a cross-validation trained, counted from 0.
        config: The config or its file, if it has parts of your own. Their code is never stored.
    """
    folder = _model_folder(Path(path), fold)
    record = read_json(folder / MODEL_FILE, _REMEDY)
    check_format_version(record, FORMAT_VERSION, folder)
    weights = (folder / WEIGHTS_FILE).read_bytes()
    if zlib.crc32(weights) != record.get("weights_crc32"):
        raise InputError(f"{folder / WEIGHTS_FILE} is damaged. {_REMEDY}")
    arrays = safetensors.numpy.load(weights)
    given = None if config is None else as_config(config)

    def convert(value: Any, kind: Any) -> Any:
        return msgspec.convert(value, kind, dec_hook=lambda _, name: arrays[name])

    try:
        record = _from_version_1(record, arrays) if record["format_version"] == 1 else record
        classes, rebuilt = tuple(record["classes"]), rebuild(record["config"], given)
        model = Model(
            Forward(rebuilt, tuple(record["example_shape"]), len(classes)),
            classes,
            {name: array for name, array in arrays.items() if not name.startswith(_EXTRA)},
            tuple(convert(head, head_type(name)) for name, head in record["heads"].items()),
            convert(record["facts"], Provenance),
        )
    except (KeyError, TypeError, AttributeError, ImportError, msgspec.ValidationError) as error:
        raise InputError(f"{folder / MODEL_FILE} is damaged ({error}). {_REMEDY}") from error
    if given and rebuilt.source not in (None, given.source):
        _log.warning("The config's code has changed since %s was trained.", folder)
    return model


def _from_version_1(record: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Version 1 kept the heads' and the sketches' arrays under fixed names."""

    def named(prefix: str, *fields: str) -> dict[str, str]:
        return {field: f"{_EXTRA}{prefix}/{field}" for field in fields}

    facts, heads = record["facts"], dict[str, Any]()
    for stage, prefix in (("trained_on", "copies"), ("calibrated_on", "adaptation/copies")):
        if stage in facts:
            facts[stage]["sketches"] = {"values": f"{_EXTRA}{prefix}/sketches"} | named(
                prefix, "ends"
            )
    if f"{_EXTRA}adaptation/weights" in arrays:
        heads["adaptation"] = named("adaptation", "weights", "bias", "trust", "is_fitted")
    if facts.get("temperature"):
        heads["temperature"] = {"value": facts["temperature"]}
    if "novelty" in facts:
        heads["novelty"] = facts["novelty"] | named("novelty", "centres", "axes", "floor")
    return {**record, "config": upgrade_description(record["config"]), "heads": heads}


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
            "`fold=`, or train one on everyone with `split='none'`."
        )
    problem = "holds no finished model" if path.exists() else "does not exist"
    raise InputError(f"{path} {problem}. Name the folder of a finished `train`.")
