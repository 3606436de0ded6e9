"""Two-dimensional convolution."""

import functools

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.models.layers.patch_product import patch_convolve
from csijax.models.layers.platforms import by_platform
from csijax.models.layers.windows import window_count
from csijax.models.layers.winograd import winograd_convolve

# Below these, Winograd's transforms cost more than the products that they save.
_WINOGRAD_MIN_CHANNELS = 64
_WINOGRAD_MIN_SIDE = 3
_FOLDED_CHANNELS = 4

pytorch_uniform = nnx.initializers.variance_scaling(1 / 3, "fan_in", "uniform")


class Conv(nnx.Module):
    """`nnx.Conv` with a square kernel."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        size: int,
        *,
        stride: int = 1,
        padding: int = 0,
        use_bias: bool = True,
        kernel_init: nnx.Initializer = pytorch_uniform,
        rngs: nnx.Rngs,
    ) -> None:
        self.kernel = nnx.Param(kernel_init(rngs.params(), (size, size, in_channels, out_channels)))
        self.bias = nnx.Param(jnp.zeros(out_channels)) if use_bias else None
        self.stride = stride
        self.padding = padding

    def __call__(self, x: jax.Array) -> jax.Array:
        y = convolve(x, self.kernel[...], self.stride, self.padding)
        return y if self.bias is None else y + self.bias


@functools.partial(jax.jit, static_argnums=(2, 3))
def convolve(x: jax.Array, kernel: jax.Array, stride: int = 1, padding: int = 0) -> jax.Array:
    """Cross-correlation, y[n, r, c] = Σᵢⱼ x[n, stride·r + i, stride·c + j] @ kernel[i, j].

    Accelerators run their native convolution. A CPU runs matrix products instead, because XLA's
    own gradient for the kernel is two to four times slower there.

    Args:
        x: shape (batch, height, width, in).
        kernel: shape (size, size, in, out).
        stride: the step between windows.
        padding: zeros added at both ends of the height and the width.

    >>> convolve(jnp.ones((8, 32, 32, 3)), jnp.ones((3, 3, 3, 64)), stride=2, padding=1).shape
    (8, 16, 16, 64)
    """
    dtype = jnp.result_type(x, kernel)
    return by_platform(
        x.astype(dtype),
        kernel.astype(dtype),
        cpu=functools.partial(_on_cpu, stride=stride, padding=padding),
        accelerator=functools.partial(_on_accelerator, stride=stride, padding=padding),
    )


def _on_accelerator(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    if stride == 2 and len(kernel) > 1 and x.shape[-1] <= _FOLDED_CHANNELS:
        (x, kernel), stride, padding = _space_to_depth(x, kernel, padding), 1, 0
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), [(padding, padding)] * 2, dimension_numbers=layouts
    )


def _space_to_depth(x: jax.Array, kernel: jax.Array, padding: int) -> tuple[jax.Array, jax.Array]:
    """Rewrites a convolution at stride 2 as an unpadded one at stride 1, over blocks of 2×2 pixels.

    An image's three channels leave most of a matrix unit idle. A block has 16.
    """
    size, spare = len(kernel), _FOLDED_CHANNELS - x.shape[-1]
    kernel = jnp.pad(kernel, [(0, size % 2), (0, size % 2), (0, spare), (0, 0)])
    edges = [
        (padding, 2 * (window_count(side, size, 2, padding) - 1) + len(kernel) - side - padding, 0)
        for side in x.shape[1:3]
    ]
    x = jax.lax.pad(x, jnp.zeros((), x.dtype), [(0, 0, 0), *edges, (0, spare, 0)])

    def fold(images: jax.Array) -> jax.Array:
        batch, height, width, channels = images.shape
        blocks = images.reshape(batch, height // 2, 2, width // 2, 2 * channels).swapaxes(2, 3)
        return jax.lax.collapse(blocks, 3)

    return fold(x), jnp.moveaxis(fold(jnp.moveaxis(kernel, 3, 0)), 0, 3)


def _on_cpu(x: jax.Array, kernel: jax.Array, stride: int, padding: int) -> jax.Array:
    size, _, inputs, outputs = kernel.shape
    if x.shape[1:3] == (1, 1) and size == 2 * padding + 1:  # The other taps see only padding.
        return patch_convolve(x, kernel[None, None, padding, padding], 1, 0)
    if (
        (size, stride, x.dtype) == (3, 1, jnp.float32)
        and padding <= 2
        and min(inputs, outputs) >= _WINOGRAD_MIN_CHANNELS
        and min(x.shape[1:3]) >= _WINOGRAD_MIN_SIDE
    ):
        return winograd_convolve(x, kernel, padding)
    return patch_convolve(x, kernel, stride, padding)
