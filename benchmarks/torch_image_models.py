"""The ImageNet networks in plain PyTorch. Their state dicts are interchangeable with torchvision's.

Like csijax's, they take RGB in [0, 1] and normalise it themselves.
"""

import torch
from torch import nn
from torch.nn.functional import channel_shuffle, max_pool2d, relu


def normalize(x: torch.Tensor) -> torch.Tensor:
    mean, deviation = x.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (x - mean) / deviation


def _conv_norm(
    before: int, after: int, size: int = 1, stride: int = 1, groups: int = 1
) -> tuple[nn.Module, nn.Module]:
    conv = nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False)
    return conv, nn.BatchNorm2d(after)


def _shortcut(before: int, after: int, stride: int) -> nn.Module:
    if stride == 1 and before == after:
        return nn.Identity()
    return nn.Sequential(*_conv_norm(before, after, 1, stride))


class _BasicBlock(nn.Module):
    expansion = 1

    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv_norm(before, width, 3, stride)
        self.conv2, self.bn2 = _conv_norm(width, width, 3)
        self.downsample = _shortcut(before, width, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.bn2(self.conv2(relu(self.bn1(self.conv1(x)), inplace=True)))
        y += self.downsample(x)
        return relu(y, inplace=True)


class _Bottleneck(nn.Module):
    expansion = 4

    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv_norm(before, width)
        self.conv2, self.bn2 = _conv_norm(width, width, 3, stride)
        self.conv3, self.bn3 = _conv_norm(width, 4 * width)
        self.downsample = _shortcut(before, 4 * width, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = relu(self.bn1(self.conv1(x)), inplace=True)
        y = self.bn3(self.conv3(relu(self.bn2(self.conv2(y)), inplace=True)))
        y += self.downsample(x)
        return relu(y, inplace=True)


class _ResNet(nn.Module):
    def __init__(self, block: type, classes: int, depths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv_norm(3, width, 7, 2)
        self.stages, before = [], width
        for number, depth in enumerate(depths):
            stage, inner = nn.Sequential(), width * 2**number
            for index in range(depth):
                stage.append(block(before, inner, 2 if number and not index else 1))
                before = inner * block.expansion
            self.add_module(f"layer{number + 1}", stage)
            self.stages.append(stage)
        self.fc = nn.Linear(before, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = max_pool2d(relu(self.bn1(self.conv1(normalize(x))), inplace=True), 3, 2, 1)
        for stage in self.stages:
            x = stage(x)
        return self.fc(x.mean((2, 3)))


def ResNet18(classes: int, depths: tuple[int, ...] = (2, 2, 2, 2), width: int = 64) -> nn.Module:
    return _ResNet(_BasicBlock, classes, depths, width)


def ResNet50(classes: int, depths: tuple[int, ...] = (3, 4, 6, 3), width: int = 64) -> nn.Module:
    return _ResNet(_Bottleneck, classes, depths, width)


class Vgg19(nn.Module):
    """Its dense layers match csijax's where the last feature map is at least 7×7."""

    def __init__(
        self,
        classes: int,
        depths: tuple[int, ...] = (2, 2, 4, 4, 4),
        width: int = 64,
        hidden: int = 4096,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.features, before = nn.Sequential(), 3
        for number, depth in enumerate(depths):
            after = width * min(2**number, 8)
            for _ in range(depth):
                self.features.extend([nn.Conv2d(before, after, 3, padding=1), nn.ReLU(True)])
                before = after
            self.features.append(nn.MaxPool2d(2))
        self.avgpool = nn.AdaptiveAvgPool2d(7)
        self.classifier = nn.Sequential()
        for inputs in (49 * before, hidden):
            self.classifier.extend([nn.Linear(inputs, hidden), nn.ReLU(True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(hidden, classes))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.avgpool(self.features(normalize(x))).flatten(1))


class _ShuffleUnit(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        half, self.stride = after // 2, stride

        def separable(channels: int) -> list[nn.Module]:
            depthwise = _conv_norm(channels, channels, 3, stride, groups=channels)
            return [*depthwise, *_conv_norm(channels, half), nn.ReLU(True)]

        self.branch1 = nn.Sequential(*(separable(before) if stride > 1 else ()))
        first = _conv_norm(before if stride > 1 else half, half)
        self.branch2 = nn.Sequential(*first, nn.ReLU(True), *separable(half))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        left, right = (x, x) if self.stride > 1 else x.chunk(2, 1)
        return channel_shuffle(torch.cat([self.branch1(left), self.branch2(right)], 1), 2)


class ShuffleNet(nn.Module):
    def __init__(
        self,
        classes: int,
        depths: tuple[int, ...] = (4, 8, 4),
        widths: tuple[int, ...] = (24, 48, 96, 192, 1024),
    ) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(*_conv_norm(3, widths[0], 3, 2), nn.ReLU(True))
        self.stages = []
        for number, depth in enumerate(depths):
            before, after = widths[number : number + 2]
            rest = (_ShuffleUnit(after, after, 1) for _ in range(depth - 1))
            self.stages.append(nn.Sequential(_ShuffleUnit(before, after, 2), *rest))
            self.add_module(f"stage{number + 2}", self.stages[-1])
        self.conv5 = nn.Sequential(*_conv_norm(*widths[-2:]), nn.ReLU(True))
        self.fc = nn.Linear(widths[-1], classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = max_pool2d(self.conv1(normalize(x)), 3, 2, 1)
        for stage in self.stages:
            x = stage(x)
        return self.fc(self.conv5(x).mean((2, 3)))
