"""A config as JSON values, and back. No code that a stored config names or holds is run."""

import dataclasses
import pkgutil
from typing import Any

from csijax.errors import InputError

# Stored configs hold these tags, so a tag never changes. Its class may move or be renamed.
TAGS = {
    "csijax.Augmentation": "csijax.signals.augmentation:Augmentation",
    "csijax.BlstmAttention": "csijax.models.blstm_attention:BlstmAttention",
    "csijax.Cnn1d": "csijax.models.cnn1d:Cnn1d",
    "csijax.Cnn2d": "csijax.models.cnn2d:Cnn2d",
    "csijax.Config": "csijax.config.schema:Config",
    "csijax.ConvLstm": "csijax.models.conv_lstm:ConvLstm",
    "csijax.DenseLstm": "csijax.models.dense_lstm:DenseLstm",
    "csijax.Gabor": "csijax.signals.gabor:Gabor",
    "csijax.Hmm": "csijax.models.classical.hmm:Hmm",
    "csijax.Imaging": "csijax.imaging.pipeline:Imaging",
    "csijax.ImgFi": "csijax.models.imgfi:ImgFi",
    "csijax.Motion": "csijax.signals.features:Motion",
    "csijax.MotionNet": "csijax.models.motion_net:MotionNet",
    "csijax.Optimizer": "csijax.config.schema:Optimizer",
    "csijax.PlainLstm": "csijax.models.plain_lstm:PlainLstm",
    "csijax.RandomForest": "csijax.models.classical.forest:RandomForest",
    "csijax.ResNet18": "csijax.models.resnet:ResNet18",
    "csijax.ResNet50": "csijax.models.resnet:ResNet50",
    "csijax.Series": "csijax.signals.examples:Series",
    "csijax.ShuffleNet": "csijax.models.shufflenet:ShuffleNet",
    "csijax.SpectralFeatures": "csijax.models.classical.features:SpectralFeatures",
    "csijax.SpectrogramAugmentation": "csijax.signals.spectrograms:SpectrogramAugmentation",
    "csijax.Spectrograms": "csijax.signals.spectrograms:Spectrograms",
    "csijax.TwinFc": "csijax.models.twin_network:TwinFc",
    "csijax.Vgg19": "csijax.models.vgg:Vgg19",
    "csijax.Whole": "csijax.signals.examples:Whole",
    "csijax.Windows": "csijax.signals.examples:Windows",
}
_TAG_BY_LOCATION = {location: tag for tag, location in TAGS.items()}
# Fields that stored configs may lack, with the values that give their behaviour.
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "csijax.Config": {"min_epochs": 60, "min_steps": 1000},
    "csijax.Motion": {"repair": False, "roots": False, "views": 1},
    "csijax.MotionNet": {"random_kernels": 0},
    "csijax.Optimizer": {"method": "adam"},
}


def describe(value: Any) -> Any:
    """Converts a config, or a part of one, to JSON values. A user's part is known by its name."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        kind = type(value)
        tag = _TAG_BY_LOCATION.get(f"{kind.__module__}:{kind.__name__}", kind.__name__)
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {"type": tag, **{name: describe(getattr(value, name)) for name in names}}
    if isinstance(value, tuple | list):
        return [describe(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return {"code": getattr(value, "__qualname__", type(value).__name__)}


def rebuild(description: Any, given: Any = None) -> Any:
    """Inverts `describe`. A user's parts come from the same place in their config, `given`."""
    if isinstance(description, list):
        items = given if isinstance(given, tuple | list) else ()
        return tuple(map(rebuild, description, [*items, *[None] * len(description)]))
    if not isinstance(description, dict):
        return description
    tag = description.get("type", "")
    if tag not in TAGS and given is None:
        raise InputError(
            f"The model uses {tag or description['code']}, which is not part of csijax. "
            "Name the config file that defines it, with `config=FILE`."
        )
    if not tag:
        return given
    fields = {
        name: rebuild(value, getattr(given, name, None))
        for name, value in description.items()
        if name != "type"
    }
    if tag in TAGS:
        return pkgutil.resolve_name(TAGS[tag])(**fields)
    return dataclasses.replace(given, **fields)


def upgrade_description(description: Any) -> Any:
    """Adds the fields that a stored description lacks, and shortens the tags of version 1."""
    if isinstance(description, list):
        return list(map(upgrade_description, description))
    if not isinstance(description, dict):
        return description
    upgraded = {name: upgrade_description(value) for name, value in description.items()}
    if upgraded.get("type", "").startswith("csijax."):
        upgraded["type"] = f"csijax.{upgraded['type'].rpartition('.')[2]}"
    return _ADDED_FIELDS.get(upgraded.get("type", ""), {}) | upgraded
