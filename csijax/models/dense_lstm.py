"""An approximation of the DenseLSTM of Zhang et al., whose sizes are not published."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.errors import InputError
from csijax.models.architecture import check_series_shape, check_sizes
from csijax.models.layers import BatchNorm, Blstm, Conv
from csijax.signals.spectrograms import COMPONENTS


@dataclasses.dataclass(frozen=True)
class DenseLstm:
    """The sizes of the DenseLSTM.

    Attributes:
        planes: the spectrograms that lie side by side along the input's channels. With 1, any
            signal is read as one image.
        depth: densely connected 3×3 convolutions: each reads the input and all before it.
        growth: the channels that each adds.
        width: channels of the convolution after them, which halves time and frequency.
        hidden: LSTM units in each direction.
    """

    planes: int = COMPONENTS
    depth: int = 4
    growth: int = 8
    width: int = 16
    hidden: int = 64

    def __post_init__(self) -> None:
        check_sizes(self)

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_series_shape("DenseLstm", input_shape)
        bins, rest = divmod(input_shape[-1], self.planes)
        if rest:
            raise InputError(
                f"DenseLstm cannot divide {input_shape[-1]} channels into {self.planes} "
                "spectrograms. For other signals than Spectrograms, set its planes to 1."
            )
        return DenseLstmNetwork(self, bins, num_classes, rngs)


class DenseLstmNetwork(nnx.Module):
    """(batch, time, plane × frequency) → (batch, classes)."""

    def __init__(self, sizes: DenseLstm, bins: int, num_classes: int, rngs: nnx.Rngs) -> None:
        self.planes = sizes.planes
        *inputs, total = (sizes.planes + i * sizes.growth for i in range(sizes.depth + 1))
        self.dense = nnx.List(_Block(channels, sizes.growth, 1, rngs) for channels in inputs)
        self.transition = _Block(total, sizes.width, 2, rngs)
        self.lstm = Blstm((bins + 1) // 2 * sizes.width, sizes.hidden, rngs=rngs)
        self.output = nnx.Linear(2 * sizes.hidden, num_classes, rngs=rngs)

    def embed(self, x: jax.Array) -> jax.Array:
        x = x.reshape(*x.shape[:2], self.planes, -1).mT
        for block in self.dense:
            x = jnp.concatenate([x, block(x)], axis=-1)
        x = self.transition(x)
        return self.lstm.last_states(x.reshape(*x.shape[:2], -1).swapaxes(0, 1))

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.output(self.embed(x))


class _Block(nnx.Module):
    def __init__(self, before: int, after: int, stride: int, rngs: nnx.Rngs) -> None:
        self.conv = Conv(before, after, 3, stride=stride, padding=1, use_bias=False, rngs=rngs)
        self.norm = BatchNorm(after)

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(self.norm(self.conv(x)))
