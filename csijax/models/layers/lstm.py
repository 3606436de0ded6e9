"""The long short-term memory layer.

Only the recurrent product is taken step by step. The inputs' share of the gates is one product
before the loop, and the gradients of the weights and inputs are one each after it. One buffer holds
in turn that share, the gates, and their gradient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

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
    """`[layer(x) for layer in layers]` in one loop, so that their small steps run side by side."""
    chains = [
        _Chain(x.astype(one.bias.dtype), one.kernel[...], one.recurrent_kernel[...], one.bias[...])
        for one in layers
    ]
    return _recur(chains, tuple(layer.reverse for layer in layers))


class _Chain(NamedTuple):
    x: jax.Array
    kernel: jax.Array
    recurrent_kernel: jax.Array
    bias: jax.Array


class _History(NamedTuple):
    """For each time: the gates, the cell that it started from, and its output."""

    gates: jax.Array
    cells: jax.Array
    outputs: jax.Array


# A step, (time, state) → state, and the first state.
_Walk = tuple[Callable[[Any, Any], Any], Any]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _recur(chains: list[_Chain], reverse: tuple[bool, ...]) -> list[jax.Array]:
    return _forward(chains, reverse)[0]


def _forward(chains: list[_Chain], reverse: tuple[bool, ...]) -> tuple[list[jax.Array], list]:
    ends = _loop([_forward_walk(chain) for chain in chains], reverse, len(chains[0].x))
    saved = [(chain, cell, history) for chain, (cell, _, history) in zip(chains, ends, strict=True)]
    return [history.outputs for *_, history in saved], saved


def _backward(reverse: tuple[bool, ...], saved: list, gradients: list[jax.Array]) -> tuple[list]:
    walks = [
        _backward_walk(chain, cell, history, g, r)
        for (chain, cell, history), g, r in zip(saved, gradients, reverse, strict=True)
    ]
    ends = _loop(walks, [not r for r in reverse], len(gradients[0]))
    return (
        [
            _chain_gradient(chain, history.outputs, end[-1], r)
            for (chain, _, history), end, r in zip(saved, ends, reverse, strict=True)
        ],
    )


_recur.defvjp(_forward, _backward)


def _loop(walks: Sequence[_Walk], reverse: Sequence[bool], length: int) -> list:
    def advance(count: jax.Array, states: list) -> list:
        return [
            step(length - 1 - count if backwards else count, state)
            for (step, _), state, backwards in zip(walks, states, reverse, strict=True)
        ]

    return jax.lax.fori_loop(0, length, advance, [first for _, first in walks])


def _forward_walk(chain: _Chain) -> _Walk:
    hidden, dtype = len(chain.recurrent_kernel), chain.x.dtype
    # The logistic function is tanh(z / 2) / 2 + 1 / 2, so one pass activates all four gates.
    slope = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), hidden)

    def step(time: jax.Array, state: tuple) -> tuple:
        before, output, history = state
        total = _get(history.gates, time) + product(output, chain.recurrent_kernel) + chain.bias
        gates = jnp.tanh(total * slope) * slope + (1 - slope)
        admit, keep, candidate, emit = jnp.split(gates, 4, axis=-1)
        cell = keep * before + admit * candidate
        output = (emit * jnp.tanh(cell)).astype(dtype)
        now = _History(gates, before, output)
        return cell, output, jax.tree.map(lambda past, new: _put(past, new, time), history, now)

    zeros = jnp.zeros((*chain.x.shape[:2], hidden))
    history = _History(product(chain.x, chain.kernel), zeros, zeros.astype(dtype))
    return step, (zeros[0], history.outputs[0], history)


def _backward_walk(
    chain: _Chain, last_cell: jax.Array, history: _History, gradients: jax.Array, reverse: bool
) -> _Walk:
    transposed = chain.recurrent_kernel.T

    def step(time: jax.Array, state: tuple) -> tuple:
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
        gates = _get(buffer, time + 1 if reverse else time - 1)
        d_output = product(d_gates.astype(transposed.dtype), transposed)
        return d_cell * keep, d_output, jnp.tanh(before), gates, buffer

    zeros, last_gates = jnp.zeros_like(last_cell), history.gates[0 if reverse else -1]
    return step, (zeros, zeros, jnp.tanh(last_cell), last_gates, history.gates)


def _chain_gradient(chain: _Chain, outputs: jax.Array, d_gates: jax.Array, reverse: bool) -> _Chain:
    d_gates = d_gates.astype(chain.x.dtype)
    shift = (-1, 1, 0) if reverse else (1, -1, 0)
    previous = jax.lax.pad(outputs, jnp.zeros((), outputs.dtype), [shift, (0, 0, 0), (0, 0, 0)])
    factors = jnp.concatenate([chain.x, previous, jnp.ones_like(previous[..., :1])], axis=-1)
    d_weights = row_products(factors, d_gates)
    d_kernel, d_recurrent_kernel = jnp.split(d_weights[:-1], [len(chain.kernel)])
    parts = product(d_gates, chain.kernel.T), d_kernel, d_recurrent_kernel, d_weights[-1]
    return _Chain(*(part.astype(chain.x.dtype) for part in parts))


def _get(array: jax.Array, time: jax.Array) -> jax.Array:
    return jax.lax.dynamic_index_in_dim(array, time, keepdims=False, allow_negative_indices=False)


def _put(array: jax.Array, value: jax.Array, time: jax.Array) -> jax.Array:
    return jax.lax.dynamic_update_index_in_dim(array, value, time, 0, allow_negative_indices=False)
