"""The ConvLSTM of Forbes et al.: convolutions along time, then bidirectional LSTMs."""

import dataclasses

import jax
from flax import nnx

from csijax.models.architecture import check_series_shape, check_sizes
from csijax.models.layers import Blstm, TimeConv

_GLOROT = nnx.initializers.glorot_uniform()


@dataclasses.dataclass(frozen=True)
class ConvLstm:
    """The sizes of the ConvLSTM, as deep as Moshiri et al. (2021) describe it.

    Attributes:
        convolutions: how many. Its authors' own configuration has 1.
        width: their channels.
        kernel: the time steps that each sees.
        pool: the steps of the max pooling after the last.
        lstms: bidirectional layers. Its authors' own configuration has 1.
        hidden: LSTM units in each direction.
    """

    convolutions: int = 2
    width: int = 128
    kernel: int = 5
    pool: int = 4
    lstms: int = 4
    hidden: int = 200

    def __post_init__(self) -> None:
        check_sizes(self)

    def build(self, input_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
        check_series_shape("ConvLstm", input_shape, shortest=self.pool)
        return ConvLstmNetwork(self, input_shape[-1], num_classes, rngs)


class ConvLstmNetwork(nnx.Module):
    """(batch, time, channel) → (batch, classes)."""

    def __init__(self, sizes: ConvLstm, channels: int, num_classes: int, rngs: nnx.Rngs) -> None:
        self.convs: nnx.List[TimeConv] = nnx.List()
        for pool in [1] * (sizes.convolutions - 1) + [sizes.pool]:
            self.convs.append(
                TimeConv(
                    channels, sizes.width, sizes.kernel, pool=pool, kernel_init=_GLOROT, rngs=rngs
                )
            )
            channels = sizes.width
        self.lstms: nnx.List[Blstm] = nnx.List()
        for _ in range(sizes.lstms):
            self.lstms.append(Blstm(channels, sizes.hidden, rngs=rngs))
            channels = 2 * sizes.hidden
        self.output = nnx.Linear(channels, num_classes, kernel_init=_GLOROT, rngs=rngs)

    def embed(self, x: jax.Array) -> jax.Array:
        for conv in self.convs:
            x = nnx.relu(conv(x))
        x = x.swapaxes(0, 1)
        *inner, last = self.lstms
        for lstm in inner:
            x = lstm(x)
        return last.last_states(x)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.output(self.embed(x))
