"""The 1D-CNN of Moshiri et al. (2021): two convolutions along time."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.errors import InputError, require_not_negative
from csijax.models.architecture import check_series_shape, check_sizes
from csijax.models.layers import BatchNorm, Dropout, TimeConv

_GLOROT = nnx.initializers.glorot_uniform()
_NORMAL = nnx.initializers.normal(0.05)  # Keras's "random_normal"
_POOL = 2


@dataclasses.dataclass(frozen=True)
class Cnn1d:
    """The sizes of the 1D-CNN.

    Attributes:
        widths: channels of the two convolutions.
        kernel: the time steps that each sees.
        hidden: units of the dense layer before the output.
        conv_dropout: the share dropped between the convolutions.
        dense_dropout: the share dropped before the output.
        l2: this times the sum of the dense layer's squared weights is added to the loss.
    """

    widths: tuple[int, int] = (32, 64)
    kernel: int = 4
    hidden: int = 128
    conv_dropout: float = 0.25
    dense_dropout: float = 0.5
    l2: float = 1e-4

    def __post_init__(self) -> None:
        check_sizes(self)
        require_not_negative(self, "l2")
        if len(self.widths) != 2:
            raise InputError(f"Cnn1d.widths takes two sizes, got {self.widths!r}.")

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_series_shape("Cnn1d", input_shape, shortest=_POOL**2)
        return Cnn1dNetwork(self, input_shape, num_classes, rngs)


class Cnn1dNetwork(nnx.Module):
    """(batch, time, channel) → (batch, classes)."""

    def __init__(
        self, sizes: Cnn1d, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs
    ) -> None:
        time, channels = input_shape
        first, second = sizes.widths
        self.conv1 = TimeConv(
            channels, first, sizes.kernel, pool=_POOL, kernel_init=_NORMAL, rngs=rngs
        )
        self.conv_dropout = Dropout(sizes.conv_dropout, rngs=rngs)
        self.conv2 = TimeConv(
            first, second, sizes.kernel, pool=_POOL, kernel_init=_NORMAL, rngs=rngs
        )
        self.norm = BatchNorm(second, epsilon=1e-3)
        self.hidden = nnx.Linear(
            time // _POOL**2 * second, sizes.hidden, kernel_init=_GLOROT, rngs=rngs
        )
        self.dense_dropout = Dropout(sizes.dense_dropout, rngs=rngs)
        self.output = nnx.Linear(sizes.hidden, num_classes, kernel_init=_NORMAL, rngs=rngs)
        self.l2 = sizes.l2

    def embed(self, x: jax.Array) -> jax.Array:
        # ReLU commutes with max pooling, after which it has half the work.
        x = self.conv_dropout(nnx.relu(self.conv1(x)))
        x = self.norm(nnx.relu(self.conv2(x)))
        return nnx.relu(self.hidden(x.reshape(len(x), -1)))

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.output(self.dense_dropout(self.embed(x)))

    def logits_and_penalty(self, x: jax.Array, targets: jax.Array) -> tuple[jax.Array, jax.Array]:
        return self(x), self.l2 * jnp.square(self.hidden.kernel[...]).sum(dtype=jnp.float32)
