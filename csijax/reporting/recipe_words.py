"""The parts of a config, as `csijax.config.describe` gives them, in a paper's words."""

import string
from collections.abc import Mapping
from typing import Any

from csijax.config.serialization import describe, rebuild

_WORDS = {
    "Motion": "{frames} frames of motion features",
    "Series": "{count} amplitude series of {length} samples",
    "Whole": "the amplitudes of {channels} streams at {length} times",
    "Windows": "{seconds:g} s windows, every {step:g} s, of {channels} amplitudes at {rate:g} Hz",
    "Spectrograms": "spectrograms of its principal components",
    "Gabor": "statistics of the responses of Gabor filters",
    "Imaging": "{size}×{size} {method}",
    "Augmentation": "random changes to the signal",
    "SpectrogramAugmentation": "random changes to the spectrograms",
    "MotionNet": "a vote of small 1D CNNs",
    "ImgFi": "the ImgFi network",
    "ResNet18": "ResNet18 with {weights}",
    "ResNet50": "ResNet50 with {weights}",
    "Vgg19": "VGG19 with {weights}",
    "ShuffleNet": "ShuffleNet V2 with {weights}",
    "Cnn2d": "a 2D CNN",
    "Cnn1d": "a 1D CNN",
    "PlainLstm": "an LSTM",
    "BlstmAttention": "a bidirectional LSTM with attention",
    "ConvLstm": "a convolutional LSTM",
    "DenseLstm": "a DenseNet followed by an LSTM",
    "TwinFc": "a fully connected twin network",
    "RandomForest": "a random forest of {trees} trees on spectral features",
    "Hmm": "a hidden Markov model of {states} states for each class",
}
_IMAGES = {
    "rp": "recurrence plots",
    "gasf": "Gramian angular summation fields",
    "gadf": "Gramian angular difference fields",
    "mtf": "Markov transition fields",
    "stft": "spectrograms",
    "pseudocolor": "pseudocolour images",
}
_DESCRIBED_APART = {"repair", "roots", "views"}  # which have sentences of their own in the methods
_SWITCHES = {"True": "on", "False": "off"}
_WEIGHTS = {"random": "random initial weights", "imagenet": "initial weights from ImageNet"}


def part_words(part: Mapping[str, Any]) -> str:
    """Names a part, and in brackets any other setting that is not its default."""
    if not (part.get("type", "").startswith("csijax.") and _type(part) in _WORDS):
        return setting(part)
    template = _WORDS[_type(part)]
    template += " and a ridge regression" if part.get("random_kernels") else ""
    named = {field for _, field, _, _ in string.Formatter().parse(template)}
    changes = ", ".join(
        f"{name.replace('_', ' ')} {_SWITCHES.get(repr(value), setting(value))}"
        for name, value in part.items()
        if name not in named | _DESCRIBED_APART and value != defaults(part).get(name)
    )
    spelt = {
        "method": _IMAGES.get(part.get("method", "")),
        "weights": _WEIGHTS.get(part.get("weights", ""), "initial weights from a file"),
    }
    return template.format_map({**part, **spelt}) + (f" ({changes})" if changes else "")


def defaults(part: Mapping[str, Any]) -> dict[str, Any]:
    """Describes a part of the same type with its default settings."""
    return describe(rebuild({"type": part["type"]}))


def setting(value: Any) -> str:
    """Formats a config's value, with a part written as `Type(field=value)`."""
    if isinstance(value, dict) and "type" not in value:
        return value["code"]
    if isinstance(value, dict):
        fields = ", ".join(f"{k}={setting(v)}" for k, v in value.items() if k != "type")
        return f"{_type(value)}({fields})"
    if isinstance(value, list):
        return f"({', '.join(map(setting, value))})"
    return str(value)


def is_idle(augmentation: Mapping[str, Any]) -> bool:
    """Tells whether this is one of csijax's augmentations with every strength at zero."""
    strengths = (value for name, value in augmentation.items() if name != "type")
    return augmentation.get("type", "").startswith("csijax.") and not any(strengths)


def _type(part: Mapping[str, Any]) -> str:
    return part["type"].rpartition(".")[2]
