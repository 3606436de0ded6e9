"""csijax's networks as a PyTorch user would write them, with the same names for their layers."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn.functional import leaky_relu, max_pool2d, relu

from benchmarks import torch_image_models, torch_series_models


class ImgFi(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        blocks = ((3, 64, 2), (64, 128, 2), (128, 256, 2), (256, 512, 1))
        self.convs = nn.ModuleList(nn.Conv2d(a, b, 3, stride, 1) for a, b, stride in blocks)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _, width, _ in blocks)
        self.hidden, self.output = nn.Linear(512, 128), nn.Linear(128, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = relu(norm(conv(x)), inplace=True)
            x = x.mean((2, 3)) if conv is self.convs[-1] else max_pool2d(x, 2)
        return self.output(relu(self.hidden(x)))


class Cnn2d(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 32, 3), nn.Conv2d(32, 64, 3)
        self.norm = nn.BatchNorm2d(32, eps=1e-3)
        self.conv_dropout, self.dense_dropout = nn.Dropout(0.25), nn.Dropout(0.1)
        self.hidden, self.output = nn.Linear(14 * 14 * 64, 128), nn.Linear(128, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.conv_dropout(self.norm(max_pool2d(leaky_relu(self.conv1(x), inplace=True), 2)))
        x = max_pool2d(leaky_relu(self.conv2(x), inplace=True), 2)
        return self.output(self.dense_dropout(self.hidden(x.permute(0, 2, 3, 1).flatten(1))))


class BlstmAttention(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.lstm = torch_series_models.lstm_layer(52, 200, bidirectional=True)
        self.attention, self.score = nn.Linear(400, 400), nn.Linear(400, 1, bias=False)
        self.output = nn.Linear(400, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        states, _ = self.lstm(x)
        weights = self.score(torch.tanh(self.attention(states))).softmax(1)
        return self.output((weights.mT @ states)[:, 0])


class _MotionBlock(nn.Module):
    def __init__(self, before: int, after: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.linear = nn.Conv1d(before, after, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm1d(after)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return relu(self.norm(self.linear(x)), inplace=True)


class _MotionMember(nn.Module):
    def __init__(self, classes: int, channels: int, kernel: int) -> None:
        super().__init__()
        self.stem = _MotionBlock(channels, 48, 1, 1)
        self.blocks = nn.Sequential(*(_MotionBlock(48, after, kernel, 2) for after in (48, 48, 96)))
        self.dropout, self.output = nn.Dropout(0.2), nn.Linear(192, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.blocks(self.stem(x.mT))
        return self.output(self.dropout(torch.cat([x.mean(2), x.amax(2)], 1)))


class MotionNet(nn.Module):
    """In training, where each member takes its own part of the batch."""

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(_MotionMember(classes, channels, k) for k in (3, 5, 7))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = zip(self.members, x.tensor_split(len(self.members)), strict=True)
        return torch.cat([member(part) for member, part in parts])


def twin(name: str, classes: int, weights: Mapping[str, np.ndarray], **sizes: int) -> nn.Module:
    """The twin of the csijax architecture of this class name, with its weights."""
    twins = vars(torch_image_models) | vars(torch_series_models) | globals()
    model = twins[name](classes, **sizes)
    torch_series_models.load_weights(model, weights)
    return model
