"""Residual networks (He et al., 2016), with the layer names of torchvision and timm."""

import dataclasses
from typing import ClassVar

import jax
from flax import nnx

from csijax.models.architecture import check_image_shape
from csijax.models.layers import BatchNorm, Conv, conv_norm_pool, pytorch_uniform
from csijax.models.pretrained.imagenet import ImageNetArchitecture, he_normal, normalize_rgb


def _conv(before: int, after: int, size: int, stride: int, rngs: nnx.Rngs) -> Conv:
    return Conv(
        before,
        after,
        size,
        stride=stride,
        padding=size // 2,
        use_bias=False,
        kernel_init=he_normal,
        rngs=rngs,
    )


def _projection(before: int, after: int, stride: int, rngs: nnx.Rngs) -> nnx.Module | None:
    """What a shortcut needs where its block changes the shape."""
    if stride == 1 and before == after:
        return None
    return nnx.Sequential(_conv(before, after, 1, stride, rngs), BatchNorm(after))


class BasicBlock(nnx.Module):
    """Two 3×3 convolutions beside a shortcut."""

    def __init__(self, channels: int, width: int, stride: int, rngs: nnx.Rngs) -> None:
        self.out_channels = width
        self.conv1, self.bn1 = _conv(channels, width, 3, stride, rngs), BatchNorm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, 1, rngs), BatchNorm(width)
        self.downsample = _projection(channels, width, stride, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        residual = self.bn2(self.conv2(nnx.relu(self.bn1(self.conv1(x)))))
        return nnx.relu(residual + (x if self.downsample is None else self.downsample(x)))


class Bottleneck(nnx.Module):
    """1×1, 3×3 and 1×1 convolutions beside a shortcut. As in torchvision, the 3×3 one strides."""

    def __init__(self, channels: int, width: int, stride: int, rngs: nnx.Rngs) -> None:
        self.out_channels = 4 * width
        self.conv1, self.bn1 = _conv(channels, width, 1, 1, rngs), BatchNorm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, rngs), BatchNorm(width)
        self.conv3, self.bn3 = _conv(width, 4 * width, 1, 1, rngs), BatchNorm(4 * width)
        self.downsample = _projection(channels, 4 * width, stride, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        narrow = nnx.relu(self.bn2(self.conv2(nnx.relu(self.bn1(self.conv1(x))))))
        residual = self.bn3(self.conv3(narrow))
        return nnx.relu(residual + (x if self.downsample is None else self.downsample(x)))


@dataclasses.dataclass(frozen=True)
class ResNet(ImageNetArchitecture):
    """The sizes of a residual network.

    Attributes:
        depths: residual blocks in each stage.
        width: channels of the first stage. Each later stage doubles them and halves the side.
    """

    depths: tuple[int, ...]
    width: int = 64

    block: ClassVar[type[BasicBlock | Bottleneck]]

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_image_shape(type(self).__name__, input_shape)
        return ResNetNetwork(self, input_shape[-1], num_classes, rngs)


@dataclasses.dataclass(frozen=True)
class ResNet18(ResNet):
    """The defaults give 11,689,512 parameters for 1,000 classes."""

    depths: tuple[int, ...] = (2, 2, 2, 2)

    block = BasicBlock
    repository = "timm/resnet18.a1_in1k"
    torchvision_file = "resnet18-f37072fd.pth"


@dataclasses.dataclass(frozen=True)
class ResNet50(ResNet):
    """The defaults give 25,557,032 parameters for 1,000 classes."""

    depths: tuple[int, ...] = (3, 4, 6, 3)

    block = Bottleneck
    repository = "timm/resnet50.a1_in1k"
    torchvision_file = "resnet50-0676ba61.pth"


class ResNetNetwork(nnx.Module):
    """(batch, height, width, channel) → (batch, classes)."""

    def __init__(self, sizes: ResNet, channels: int, num_classes: int, rngs: nnx.Rngs) -> None:
        self.conv1, self.bn1 = _conv(channels, sizes.width, 7, 2, rngs), BatchNorm(sizes.width)
        self.stage_names = tuple(f"layer{stage + 1}" for stage in range(len(sizes.depths)))
        channels = sizes.width
        for stage, depth in enumerate(sizes.depths):
            blocks = []
            for index in range(depth):
                stride = 2 if stage > 0 and index == 0 else 1
                blocks.append(sizes.block(channels, sizes.width * 2**stage, stride, rngs))
                channels = blocks[-1].out_channels
            setattr(self, self.stage_names[stage], nnx.Sequential(*blocks))
        self.fc = nnx.Linear(channels, num_classes, kernel_init=pytorch_uniform, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = conv_norm_pool(normalize_rgb(x), self.conv1, self.bn1, size=3, stride=2, padding=1)
        # ReLU commutes with max pooling, after which it has a quarter of the work.
        x = nnx.relu(x)
        for name in self.stage_names:
            x = getattr(self, name)(x)
        return self.fc(x.mean((1, 2)))
