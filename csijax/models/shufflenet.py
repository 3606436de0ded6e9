"""ShuffleNet V2 (Ma et al., 2018), with the layer names of torchvision."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.errors import InputError
from csijax.models.architecture import check_image_shape
from csijax.models.layers import BatchNorm, Conv, conv_norm_pool, pytorch_uniform
from csijax.models.layers.depthwise import DepthwiseConv
from csijax.models.pretrained.imagenet import ImageNetArchitecture, normalize_rgb


@dataclasses.dataclass(frozen=True)
class ShuffleNet(ImageNetArchitecture):
    """The sizes of ShuffleNet V2. The defaults, ×0.5, give 1,366,792 parameters for 1,000 classes.

    Attributes:
        depths: units in each stage. A stage starts by halving the side.
        widths: channels of the first convolution, of each stage, and of the last convolution.
            ×1.0 has (24, 116, 232, 464, 1024).
    """

    depths: tuple[int, ...] = (4, 8, 4)
    widths: tuple[int, ...] = (24, 48, 96, 192, 1024)

    repository = None
    torchvision_file = "shufflenetv2_x0.5-f707e7126e.pth"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.widths) != len(self.depths) + 2 or any(w % 2 for w in self.widths[1:-1]):
            raise InputError(
                f"ShuffleNet.widths takes {len(self.depths) + 2} sizes, even but for the first "
                f"and last, got {self.widths!r}."
            )

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_image_shape("ShuffleNet", input_shape)
        return ShuffleNetwork(self, input_shape[-1], num_classes, rngs)


def _pointwise(before: int, after: int, rngs: nnx.Rngs) -> list[Any]:
    return [Conv(before, after, 1, use_bias=False, rngs=rngs), BatchNorm(after), nnx.relu]


def _separable(before: int, after: int, stride: int, rngs: nnx.Rngs) -> list[Any]:
    depthwise = DepthwiseConv(before, 3, stride=stride, rngs=rngs)
    return [depthwise, BatchNorm(before), *_pointwise(before, after, rngs)]


class ShuffleUnit(nnx.Module):
    """Two branches whose outputs are interleaved.

    At stride 1 each takes half of the channels, and the first leaves its half as it is.
    """

    def __init__(self, channels: int, width: int, stride: int, rngs: nnx.Rngs) -> None:
        half = width // 2
        self.branch1 = (
            nnx.Sequential(*_separable(channels, half, stride, rngs)) if stride > 1 else None
        )
        self.branch2 = nnx.Sequential(
            *_pointwise(channels if stride > 1 else half, half, rngs),
            *_separable(half, half, stride, rngs),
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        first, rest = jnp.split(x, 2, axis=-1) if self.branch1 is None else (self.branch1(x), x)
        return jnp.stack([first, self.branch2(rest)], axis=-1).reshape(*first.shape[:-1], -1)


class ShuffleNetwork(nnx.Module):
    """(batch, height, width, channel) → (batch, classes)."""

    def __init__(self, sizes: ShuffleNet, channels: int, num_classes: int, rngs: nnx.Rngs) -> None:
        first, *_, last = sizes.widths
        conv = Conv(channels, first, 3, stride=2, padding=1, use_bias=False, rngs=rngs)
        self.conv1: nnx.List[Any] = nnx.List([conv, BatchNorm(first)])
        self.stage_names = tuple(f"stage{stage + 2}" for stage in range(len(sizes.depths)))
        for stage, depth in enumerate(sizes.depths):
            before, width = sizes.widths[stage : stage + 2]
            units = [ShuffleUnit(before, width, 2, rngs)]
            units += [ShuffleUnit(width, width, 1, rngs) for _ in range(depth - 1)]
            setattr(self, self.stage_names[stage], nnx.Sequential(*units))
        self.conv5 = nnx.Sequential(*_pointwise(sizes.widths[-2], last, rngs))
        self.fc = nnx.Linear(last, num_classes, kernel_init=pytorch_uniform, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        conv, norm = self.conv1
        # ReLU commutes with max pooling, after which it has a quarter of the work.
        x = nnx.relu(conv_norm_pool(normalize_rgb(x), conv, norm, size=3, stride=2, padding=1))
        for name in self.stage_names:
            x = getattr(self, name)(x)
        return self.fc(self.conv5(x).mean((1, 2)))
