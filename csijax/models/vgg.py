"""VGG19 (Simonyan and Zisserman, 2015), with the layer names of torchvision."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from csijax.models.architecture import check_image_shape
from csijax.models.layers import Conv, Dropout, max_pool, pytorch_uniform
from csijax.models.pretrained.imagenet import ImageNetArchitecture, he_normal, normalize_rgb

_GRID = 7  # The side of the last feature map of a 224×224 image.
_MOST_DOUBLINGS = 3


@dataclasses.dataclass(frozen=True)
class Vgg19(ImageNetArchitecture):
    """The sizes of VGG19. The defaults give 143,667,240 parameters at 224×224 for 1,000 classes.

    The head is all three dense layers. A smaller image gives the first of them fewer inputs.

    Attributes:
        depths: 3×3 convolutions in each stage. A stage ends by halving the side.
        width: channels of the first stage. Each of the next three doubles them.
        hidden: units of the two dense layers before the output.
        dropout: the share dropped after each of those.
    """

    depths: tuple[int, ...] = (2, 2, 4, 4, 4)
    width: int = 64
    hidden: int = 4096
    dropout: float = 0.5

    repository = "timm/vgg19.tv_in1k"
    torchvision_file = "vgg19-dcbb9e9d.pth"
    head = ("classifier.", "pre_logits.", "head.")  # torchvision's name, and timm's two

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_image_shape("Vgg19", input_shape, 2 ** len(self.depths))
        return VggNetwork(self, input_shape, num_classes, rngs)


class VggNetwork(nnx.Module):
    """(batch, height, width, channel) → (batch, classes)."""

    def __init__(
        self, sizes: Vgg19, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs
    ) -> None:
        *sides, channels = input_shape
        layers: list[Any] = []
        for stage, depth in enumerate(sizes.depths):
            width = sizes.width * 2 ** min(stage, _MOST_DOUBLINGS)
            for _ in range(depth):
                conv = Conv(channels, width, 3, padding=1, kernel_init=he_normal, rngs=rngs)
                layers += [conv, nnx.relu]
                channels = width
            # ReLU commutes with max pooling, after which it has a quarter of the work.
            layers.insert(-1, max_pool)
        self.features = nnx.Sequential(*layers)

        def dense(before: int, after: int) -> nnx.Linear:
            return nnx.Linear(before, after, kernel_init=pytorch_uniform, rngs=rngs)

        rows, columns = (min(side >> len(sizes.depths), _GRID) for side in sides)
        layers = []
        for inputs in (rows * columns * channels, sizes.hidden):
            layers += [dense(inputs, sizes.hidden), nnx.relu, Dropout(sizes.dropout, rngs=rngs)]
        self.classifier = nnx.Sequential(*layers, dense(sizes.hidden, num_classes))

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.features(normalize_rgb(x)).transpose(0, 3, 1, 2)  # PyTorch flattens in this order.
        return self.classifier(_shrink(_shrink(x, 2), 3).reshape(len(x), -1))


def _shrink(x: jax.Array, axis: int) -> jax.Array:
    """PyTorch's adaptive average pooling to 7 cells along an axis that is longer than that."""
    side = x.shape[axis]
    if side <= _GRID:
        return x
    edges = np.arange(_GRID + 1) * side
    spans = zip(edges[:-1] // _GRID, -(-edges[1:] // _GRID), strict=True)
    return jnp.stack([jax.lax.slice_in_dim(x, a, b, axis=axis).mean(axis) for a, b in spans], axis)
