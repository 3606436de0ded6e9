"""Depthwise convolution: each channel has its own filter."""

import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.imaging.fusion import unfused
from csijax.models.layers.convolution import pytorch_uniform
from csijax.models.layers.platforms import by_platform
from csijax.models.layers.windows import overlap_add, pad_sides, taps

_IMAGES_PER_PASS = 8


class DepthwiseConv(nnx.Module):
    """`nnx.Conv` with a group for each channel, `size // 2` zeros at each edge, and no bias."""

    def __init__(self, channels: int, size: int, *, stride: int = 1, rngs: nnx.Rngs) -> None:
        self.kernel = nnx.Param(pytorch_uniform(rngs.params(), (size, size, 1, channels)))
        self.stride = stride

    def __call__(self, x: jax.Array) -> jax.Array:
        return depthwise_convolve(x, self.kernel[...], self.stride)


@functools.partial(jax.jit, static_argnums=2)
def depthwise_convolve(x: jax.Array, kernel: jax.Array, stride: int = 1) -> jax.Array:
    """(batch, height, width, channel) with a (size, size, 1, channel) kernel of odd size.

    A CPU adds shifted images, because XLA's grouped convolution trains five times slower there.
    """

    def native(x: jax.Array, kernel: jax.Array) -> jax.Array:
        return jax.lax.conv_general_dilated(
            x,
            kernel,
            (stride, stride),
            [(len(kernel) // 2,) * 2] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=x.shape[-1],
        )

    dtype = jnp.result_type(x, kernel)
    return by_platform(
        x.astype(dtype),
        kernel.astype(dtype),
        cpu=lambda x, kernel: _on_cpu(x, kernel, stride),
        accelerator=native,
    )


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _on_cpu(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    shifted = taps(pad_sides(x, len(kernel) // 2), len(kernel), stride)
    return functools.reduce(jnp.add, map(jnp.multiply, shifted, jax.lax.collapse(kernel, 0, 3)))


def _backward(stride: int, saved: tuple, gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    size, padding = len(kernel), len(kernel) // 2

    def x_gradient() -> jax.Array:
        windows = gradient[:, :, None, :, None] * kernel[:, None, :, 0]
        return overlap_add(windows, x.shape, stride, padding)

    padded = unfused(lambda: pad_sides(x, padding))
    sums = jnp.stack([_partial_sums(tap, gradient) for tap in taps(padded, size, stride)])
    return unfused(x_gradient), sums.sum((1, 2, 3)).reshape(kernel.shape).astype(kernel.dtype)


def _partial_sums(left: jax.Array, right: jax.Array) -> jax.Array:
    """Their product, summed over a few images at a time: XLA stores all that it then reduces."""
    count = math.gcd(len(left), _IMAGES_PER_PASS)
    products = left.astype(jnp.float32) * right
    return functools.reduce(jnp.add, (products[i::count] for i in range(count)))


_on_cpu.defvjp(lambda x, kernel, stride: (_on_cpu(x, kernel, stride), (x, kernel)), _backward)
