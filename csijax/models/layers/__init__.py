"""Layers equal to Flax's and faster. Images are (batch, height, width, channel)."""

from csijax.models.layers.batch_norm import BatchNorm
from csijax.models.layers.conv_pool import conv_norm_pool, conv_pool
from csijax.models.layers.convolution import Conv, pytorch_uniform
from csijax.models.layers.dropout import Dropout
from csijax.models.layers.lstm import Blstm, Lstm, run_together
from csijax.models.layers.platforms import accelerator_layers
from csijax.models.layers.pooling import max_pool
from csijax.models.layers.time_conv import TimeConv

__all__ = [
    "BatchNorm",
    "Blstm",
    "Conv",
    "Dropout",
    "Lstm",
    "TimeConv",
    "accelerator_layers",
    "conv_norm_pool",
    "conv_pool",
    "max_pool",
    "pytorch_uniform",
    "run_together",
]
