"""What the ImageNet networks share: the scaling of their input, and their first weights."""

import abc
import dataclasses
import logging
import os
from pathlib import Path
from typing import ClassVar

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.errors import InputError
from csijax.models.architecture import check_sizes
from csijax.models.pretrained.torch_weights import copy_weights
from csijax.models.pretrained.weight_files import download_weights, read_weights

_log = logging.getLogger(__name__)

_HUB_PREFIX = "hf-hub:"
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

he_normal = nnx.initializers.variance_scaling(2, "fan_out", "normal")


def normalize_rgb(x: jax.Array) -> jax.Array:
    """RGB in [0, 1] as ImageNet weights expect it. Other numbers of channels pass unchanged."""
    if x.shape[-1] != len(_MEAN):
        return x
    return (x - jnp.array(_MEAN, x.dtype)) / jnp.array(_DEVIATION, x.dtype)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImageNetArchitecture(abc.ABC):
    """An architecture whose layers have torchvision's names, so that it takes those weights.

    Attributes:
        weights: Where training starts: "random"; "imagenet", from the Hugging Face hub;
            "hf-hub:OWNER/NAME"; or the path of a .safetensors or .pth file. Only
            `load_pretrained` reads them, so a saved model is rebuilt without them.
    """

    weights: str = "random"

    # The hub's repository for "imagenet", and the same network's file at download.pytorch.org.
    repository: ClassVar[str | None]
    torchvision_file: ClassVar[str]
    # How the names of the head's tensors start. The head is never loaded.
    head: ClassVar[tuple[str, ...]] = ("fc.",)

    def __post_init__(self) -> None:
        check_sizes(self)
        if not isinstance(self.weights, str | os.PathLike):
            raise InputError(f'weights takes "imagenet", "random" or a file, not {self.weights!r}.')
        object.__setattr__(self, "weights", os.fspath(self.weights))

    @abc.abstractmethod
    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        """The network, with random weights."""

    def load_pretrained(self, network: nnx.Module) -> None:
        """Gives every layer of a new `network` but its head the chosen weights."""
        if self.weights == "random":
            return
        try:
            path = self._file()
            copy_weights(read_weights(path), network, except_for=self.head)
        except InputError as error:
            raise InputError(
                f"{type(self).__name__} cannot start from the weights {self.weights!r}: {error}\n"
                "To fine-tune, download "
                f"https://download.pytorch.org/models/{self.torchvision_file} "
                f"and pass `config.model.weights='{self.torchvision_file}'`\n"
                "To train from scratch, pass `config.model.weights='random'`"
            ) from error
        _log.info("  starting from the weights in %s", path)

    def _file(self) -> Path:
        if self.weights.startswith(_HUB_PREFIX):
            return download_weights(self.weights.removeprefix(_HUB_PREFIX))
        if self.weights != "imagenet":
            return Path(self.weights).expanduser()
        if self.repository is None:
            raise InputError("the Hugging Face hub has no official copy of them.")
        return download_weights(self.repository)
