"""The long short-term memory layer.

Only the recurrent product is taken step by step. The inputs' share of the gates is one product
before the loop, and the gradients of the weights and inputs are one each after it. One buffer holds
in turn that share, the gates, and their gradient.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from csijax.models.layers.platforms import is_for_accelerator
from csijax.models.layers.products import product, row_products


class Lstm(nnx.Module):
    """`nnx.RNN` over an `nnx.LSTMCell`, from a zero state, with Keras's initial weights.

    (time, batch, channel) → (time, batch, hidden). The kernels hold the gates in PyTorch's order:
    input, forget, cell, output. With `reverse`, time runs backwards and the output keeps the
    input's order. Products take the weights' type, while gates and cells are always float32.
    """

    def __init__(
        self, channels: int, hidden: int, *, reverse: bool = False, rngs: nnx.Rngs
    ) -> None:
        glorot, orthogonal = nnx.initializers.glorot_uniform(), nnx.initializers.orthogonal()
        self.kernel = nnx.Param(glorot(rngs.params(), (channels, 4 * hidden)))
        self.recurrent_kernel = nnx.Param(orthogonal(rngs.params(), (hidden, 4 * hidden)))
        self.bias = nnx.Param(jnp.repeat(jnp.array([0.0, 1.0, 0.0, 0.0]), hidden))
        self.reverse = reverse

    def __call__(self, x: jax.Array) -> jax.Array:
        return run_together(x, self)[0]


class Blstm(nnx.Module):
    """(time, batch, channel) → (time, batch, 2 × hidden): the forward states, then the backward."""

    def __init__(self, channels: int, hidden: int, *, rngs: nnx.Rngs) -> None:
        self.forward = Lstm(channels, hidden, rngs=rngs)
        self.backward = Lstm(channels, hidden, reverse=True, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return jnp.concatenate(run_together(x, self.forward, self.backward), axis=-1)

    def last_states(self, x: jax.Array) -> jax.Array:
        """(batch, 2 × hidden): the state of each direction once it has read everything."""
        forward, backward = run_together(x, self.forward, self.backward)
        return jnp.concatenate([forward[-1], backward[0]], axis=-1)


def run_together(x: jax.Array, *layers: Lstm) -> list[jax.Array]:
    """Computes `[layer(x) for layer in layers]`, for layers of one size.

    An accelerator runs them as one batch, since its time goes into starting the loop's many small
    kernels. A CPU is faster with one after another.
    """

    def in_order(layer: Lstm, series: jax.Array) -> jax.Array:
        return series[::-1] if layer.reverse else series

    inputs = [in_order(layer, x.astype(layer.bias.dtype)) for layer in layers]
    weights = [
        _Weights(one.kernel[...], one.recurrent_kernel[...], one.bias[...]) for one in layers
    ]
    if len(layers) > 1 and is_for_accelerator():
        stacked = jax.tree.map(lambda *arrays: jnp.stack(arrays), *weights)
        outputs = list(jax.vmap(_recur)(jnp.stack(inputs), stacked))
    else:
        outputs = list(map(_recur, inputs, weights))
    return list(map(in_order, layers, outputs))


class _Weights(NamedTuple):
    kernel: jax.Array
    recurrent_kernel: jax.Array
    bias: jax.Array


class _History(NamedTuple):
    """For each time: the gates, the cell that it started from, and its output."""

    gates: jax.Array
    cells: jax.Array
    outputs: jax.Array


@jax.custom_vjp
def _recur(x: jax.Array, weights: _Weights) -> jax.Array:
    return _forward(x, weights)[0]


def _forward(x: jax.Array, weights: _Weights) -> tuple[jax.Array, tuple]:
    hidden = len(weights.recurrent_kernel)
    # The logistic function is tanh(z / 2) / 2 + 1 / 2, so one pass activates all four gates.
    slope = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), hidden)

    def step(time: jax.Array, state: tuple) -> tuple:
        before, output, history = state
        total = _get(history.gates, time) + product(output, weights.recurrent_kernel) + weights.bias
        gates = jnp.tanh(total * slope) * slope + (1 - slope)
        admit, keep, candidate, emit = jnp.split(gates, 4, axis=-1)
        cell = keep * before + admit * candidate
        output = (emit * jnp.tanh(cell)).astype(x.dtype)
        now = _History(gates, before, output)
        return cell, output, jax.tree.map(lambda past, new: _put(past, new, time), history, now)

    zeros = jnp.zeros((*x.shape[:2], hidden))
    history = _History(product(x, weights.kernel), zeros, zeros.astype(x.dtype))
    cell, _, history = jax.lax.fori_loop(0, len(x), step, (zeros[0], history.outputs[0], history))
    return history.outputs, (x, weights, cell, history)


def _backward(saved: tuple, gradients: jax.Array) -> tuple[jax.Array, _Weights]:
    x, weights, last_cell, history = saved
    d_gates = _gate_gradients(weights, last_cell, history, gradients).astype(x.dtype)
    delay = [(1, -1, 0), (0, 0, 0), (0, 0, 0)]
    previous = jax.lax.pad(history.outputs, jnp.zeros((), x.dtype), delay)
    factors = jnp.concatenate([x, previous, jnp.ones_like(previous[..., :1])], axis=-1)
    d_weights = row_products(factors, d_gates).astype(x.dtype)
    d_kernel, d_recurrent_kernel = jnp.split(d_weights[:-1], [len(weights.kernel)])
    d_x = product(d_gates, weights.kernel.T).astype(x.dtype)
    return d_x, _Weights(d_kernel, d_recurrent_kernel, d_weights[-1])


_recur.defvjp(_forward, _backward)


def _gate_gradients(
    weights: _Weights, last_cell: jax.Array, history: _History, gradients: jax.Array
) -> jax.Array:
    """Backpropagates the outputs' `gradients` through time, to the gates before activation."""
    transposed = weights.recurrent_kernel.T

    def step(count: jax.Array, state: tuple) -> tuple:
        time = len(gradients) - 1 - count
        d_cell, d_output, squashed, gates, buffer = state
        admit, keep, candidate, emit = jnp.split(gates, 4, axis=-1)
        before = _get(history.cells, time)
        d_output += _get(gradients, time)
        d_cell += d_output * emit * (1 - squashed**2)
        d_gates = jnp.concatenate(
            [
                d_cell * candidate * admit * (1 - admit),
                d_cell * before * keep * (1 - keep),
                d_cell * admit * (1 - candidate**2),
                d_output * squashed * emit * (1 - emit),
            ],
            axis=-1,
        )
        buffer = _put(buffer, d_gates, time)
        # Fetched a step ahead: fused into their four readers, the gates would load piecemeal.
        gates = _get(buffer, time - 1)
        d_output = product(d_gates.astype(transposed.dtype), transposed)
        return d_cell * keep, d_output, jnp.tanh(before), gates, buffer

    zeros = jnp.zeros_like(last_cell)
    last = zeros, zeros, jnp.tanh(last_cell), history.gates[-1], history.gates
    return jax.lax.fori_loop(0, len(gradients), step, last)[-1]


def _get(array: jax.Array, time: jax.Array) -> jax.Array:
    return jax.lax.dynamic_index_in_dim(array, time, keepdims=False, allow_negative_indices=False)


def _put(array: jax.Array, value: jax.Array, time: jax.Array) -> jax.Array:
    return jax.lax.dynamic_update_index_in_dim(array, value, time, 0, allow_negative_indices=False)
