"""The layers of `MotionNet`, apart from its sizes so that loading a model imports no Flax."""

import functools

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.compiling import jit
from csijax.errors import InputError
from csijax.models.kernel_ridge import KernelRidge
from csijax.models.layers import BatchNorm, Dropout
from csijax.models.motion_net import MotionNet

# The weights in the vote of the networks' log-probabilities and of the regression's estimates.
_NETWORKS_WEIGHT, _RIDGE_WEIGHT = 0.6, 5.0
_SHORTEST_HALVED = 9
_INITIAL = nnx.initializers.variance_scaling(0.5, "fan_in", "normal")


@functools.partial(jit, static=1)
def embed_members(graph: nnx.GraphDef, state: nnx.State, x: jax.Array) -> jax.Array:
    return nnx.merge(graph, state).embed(x)


class Ensemble(nnx.Module):
    """The mean of the members' probabilities as logits, joined by any ridge regression.

    In training each member takes its own part of the batch. So the members see different examples
    and make different mistakes, and the loop needs to know nothing of them.
    """

    def __init__(self, members: list["Member"], ridge: KernelRidge | None = None) -> None:
        self.members = nnx.List(members)
        self.ridge = ridge
        self.deterministic = False  # set by train() and eval()

    def __call__(self, x: jax.Array) -> jax.Array:
        if self.deterministic:
            votes = jnp.stack([nnx.log_softmax(member(x)) for member in self.members])
            logits = nnx.logsumexp(votes, axis=0, b=1 / len(votes))
            if self.ridge is None:
                return logits
            # Training curves come before the regression, and then show the networks alone.
            weight = jnp.where(self.ridge.bias[...].any(), _NETWORKS_WEIGHT, 1)
            return weight * logits + _RIDGE_WEIGHT * self.ridge(x, self.embed(x))
        if len(x) < len(self.members):
            raise InputError(
                f"batch_size must be at least {len(self.members)}: one for each network."
            )
        parts = jnp.array_split(x, len(self.members))
        return jnp.concatenate(
            [member(part) for member, part in zip(self.members, parts, strict=True)]
        )

    def embed(self, x: jax.Array) -> jax.Array:
        """(batch, feature): what the members' output layers see, side by side."""
        return jnp.concatenate([member.embed(x) for member in self.members], axis=1)

    def embed_layers(self, x: jax.Array) -> jax.Array:
        """`embed` of every layer. Early ones keep what sets a new person's movements apart."""
        layers = [layer for member in self.members for layer in member.layers(x)]
        return jnp.concatenate([_over_time(layer) for layer in layers], axis=1)


class Member(nnx.Module):
    """(batch, time, channel) → (batch, classes)."""

    def __init__(
        self,
        sizes: MotionNet,
        kernel: int,
        channels: int,
        num_classes: int,
        rngs: nnx.Rngs,
    ) -> None:
        widths = [sizes.width] * sizes.depth + [2 * sizes.width]
        self.stem = _Block(channels, sizes.width, 1, rngs)
        self.blocks = nnx.List(_Block(sizes.width, after, kernel, rngs) for after in widths[1:])
        self.dropout = Dropout(sizes.dropout, rngs=rngs)
        self.output = nnx.Linear(
            2 * widths[-1], num_classes, kernel_init=nnx.initializers.zeros, rngs=rngs
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.output(self.dropout(self.embed(x)))

    def embed(self, x: jax.Array) -> jax.Array:
        return _over_time(self.layers(x)[-1])

    def layers(self, x: jax.Array) -> list[jax.Array]:
        outputs = [self.stem(x, stride=1)]
        for block in self.blocks:
            x = outputs[-1]
            outputs.append(block(x, stride=2 if x.shape[1] >= _SHORTEST_HALVED else 1))
        return outputs


def _over_time(x: jax.Array) -> jax.Array:
    return jnp.concatenate([x.mean(axis=1), x.max(axis=1)], axis=1)


class _Block(nnx.Module):
    """A convolution along time as one matrix product, then batch norm and ReLU."""

    def __init__(self, before: int, after: int, kernel: int, rngs: nnx.Rngs) -> None:
        self.kernel = kernel
        self.linear = nnx.Linear(
            kernel * before, after, use_bias=False, kernel_init=_INITIAL, rngs=rngs
        )
        self.norm = BatchNorm(after)

    def __call__(self, x: jax.Array, stride: int) -> jax.Array:
        batch, length, channels = x.shape
        count, groups = -(-length // stride), -(-self.kernel // stride)
        before = self.kernel // 2
        after = (count + groups - 1) * stride - length - before
        x = jax.lax.pad(x, x.dtype.type(0), [(0, 0, 0), (before, after, 0), (0, 0, 0)])
        # Frames are grouped by the stride, as the gradient of a strided slice is slow.
        x = x.reshape(batch, -1, stride * channels)
        windows = jnp.concatenate(
            [
                x[:, i : i + count, : min(stride, self.kernel - i * stride) * channels]
                for i in range(groups)
            ],
            axis=2,
        )
        x = self.linear(windows.reshape(-1, windows.shape[2]))
        return nnx.relu(self.norm(x)).reshape(batch, -1, x.shape[1])
