"""The tuned layers against Flax's own, in outputs and gradients."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from csijax.errors import InputError
from csijax.models import layers
from csijax.models.layers.convolution import convolve


@pytest.fixture(params=["cpu", "accelerator"])
def both_forms(request):
    with layers.accelerator_layers(request.param == "accelerator"):
        yield


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def output_and_gradients(function, *arguments):
    @jax.jit
    def run(*arguments):
        output, pull_back, extra = jax.vjp(function, *arguments, has_aux=True)
        return output, pull_back(normal(*output.shape, seed=9).astype(output.dtype)), extra

    return jax.tree.leaves(run(*arguments))


def assert_same(tuned, stock, *arguments):
    """Both functions return their output and a tree of anything else to compare."""
    results = (output_and_gradients(function, *arguments) for function in (tuned, stock))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5 * max(np.abs(theirs).max(), 1))


def with_values(module, **values):
    for name, value in values.items():
        getattr(module, name).set_value(value)
    return module


def stock_conv(kernel, bias, stride, padding):
    size, _, inputs, outputs = kernel.shape
    conv = nnx.Conv(inputs, outputs, (size, size), stride, padding=padding, rngs=nnx.Rngs(0))
    return with_values(conv, kernel=kernel, bias=bias)


def tuned_conv(kernel, bias, stride, padding):
    size, _, inputs, outputs = kernel.shape
    options = {"stride": stride, "padding": padding, "rngs": nnx.Rngs(0)}
    conv = layers.Conv(inputs, outputs, size, **options)
    return with_values(conv, kernel=kernel, bias=bias)


@pytest.mark.parametrize(
    ("size", "stride", "padding", "image", "outputs"),
    [
        (7, 2, 3, (10, 13, 3), 5),
        pytest.param(3, 2, 1, (10, 13, 1), 5, id="grey"),
        pytest.param(4, 2, 0, (11, 8, 4), 5, id="an even size that leaves out the last row"),
        (3, 3, 0, (10, 13, 4), 5),
        (1, 2, 0, (10, 13, 4), 5),
        pytest.param(3, 2, 1, (1, 1, 3), 5, id="one pixel"),
        pytest.param(4, 1, 1, (6, 7, 9), 5, id="windows of the output"),
        pytest.param(3, 1, 1, (10, 13, 64), 65, id="Winograd"),
        pytest.param(3, 1, 0, (6, 7, 64), 64, id="Winograd, unpadded"),
    ],
)
def test_convolution_equals_flax(both_forms, size, stride, padding, image, outputs):
    assert_same(
        lambda x, *weights: (tuned_conv(*weights, stride, padding)(x), ()),
        lambda x, *weights: (stock_conv(*weights, stride, padding)(x), ()),
        normal(2, *image),
        normal(size, size, image[-1], outputs, seed=1),
        normal(outputs),
    )


@pytest.mark.parametrize(("size", "stride", "padding"), [(2, 2, 0), (3, 2, 1)])
def test_pooling_equals_flax_and_breaks_ties_alike(size, stride, padding):
    assert_same(
        lambda x: (layers.max_pool(x, size, stride, padding), ()),
        lambda x: (nnx.max_pool(x, (size,) * 2, (stride,) * 2, [(padding,) * 2] * 2), ()),
        normal(2, 9, 8, 3).round() - 1,
    )


def test_conv_pool_equals_the_layers_in_turn():
    assert_same(
        lambda x, *weights: (layers.conv_pool(x, tuned_conv(*weights, 1, 0)), ()),
        lambda x, *weights: (nnx.max_pool(stock_conv(*weights, 1, 0)(x), (2, 2), (2, 2)), ()),
        normal(2, 9, 8, 3),
        normal(3, 3, 3, 4, seed=1),
        normal(4),
    )


@pytest.mark.parametrize("mode", ["train", "eval"])
@pytest.mark.parametrize("pooled", [True, False])
def test_normalisation_equals_flax_with_scales_of_both_signs(both_forms, mode, pooled):
    def block(x, kernel, bias, scale, shift, tuned):
        norm = layers.BatchNorm(4) if tuned else nnx.BatchNorm(4, momentum=0.9, rngs=nnx.Rngs(0))
        with_values(norm, scale=scale, bias=shift, mean=jnp.arange(4.0), var=jnp.arange(1.0, 5))
        getattr(norm, mode)()
        conv = (tuned_conv if tuned else stock_conv)(kernel, bias, 2, 1)
        if not pooled:
            y = norm(conv(x))
        elif tuned:
            y = layers.conv_norm_pool(x, conv, norm)
        else:
            y = nnx.max_pool(norm(conv(x)), (2, 2), (2, 2))
        return y, (norm.mean[...], norm.var[...])

    assert_same(
        lambda *arguments: block(*arguments, tuned=True),
        lambda *arguments: block(*arguments, tuned=False),
        normal(3, 13, 12, 3) + 1,
        normal(3, 3, 3, 4, seed=1),
        normal(4),
        np.float32([1.5, -0.5, -2, 0.25]),
        normal(4, seed=2),
    )


def test_lstms_in_both_directions_equal_flax(both_forms):
    def tuned(x, *weights):
        lstms = [
            with_values(
                nnx.eval_shape(lambda r=reverse: layers.Lstm(3, 4, reverse=r, rngs=nnx.Rngs(0))),
                kernel=kernel,
                recurrent_kernel=recurrent,
                bias=bias,
            )
            for reverse, kernel, recurrent, bias in zip((False, True), *weights, strict=True)
        ]
        return jnp.stack(layers.run_together(x, *lstms)), ()

    def stock(x, *weights):
        outputs = []
        for reverse, kernel, recurrent, bias in zip((False, True), *weights, strict=True):
            cell = nnx.OptimizedLSTMCell(3, 4, rngs=nnx.Rngs(0))
            with_values(cell.dense_i, kernel=kernel)
            with_values(cell.dense_h, kernel=recurrent, bias=bias)
            rnn = nnx.RNN(cell, time_major=True, reverse=reverse, keep_order=True)
            outputs.append(rnn(x, initial_carry=(jnp.zeros((2, 4)),) * 2))
        return jnp.stack(outputs), ()

    weights = normal(2, 3, 16), normal(2, 4, 16, seed=1), normal(2, 16)
    assert_same(tuned, stock, normal(7, 2, 3), *weights)


LSTM_ON_TWO_DEVICES = """
import jax, numpy as np
from flax import nnx
from csijax.models.layers import Lstm

lstm = nnx.eval_shape(lambda: Lstm(3, 4, rngs=nnx.Rngs(0)))
shared = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "batch"), jax.P(None, "batch"))
x = jax.device_put(np.ones((5, 6, 3), np.float32), shared)
print(jax.jit(jax.grad(lambda lstm, x: lstm(x).sum())).lower(lstm, x).compile().as_text())
"""


def test_devices_that_share_an_lstm_s_batch_exchange_only_gradients():
    command = [sys.executable, "-c", LSTM_ON_TWO_DEVICES]
    program = subprocess.check_output(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"})
    assert b" all-reduce(" in program
    assert b" all-gather(" not in program


def stack_of_layers(x, kernels, recurrent):
    """Every layer that has a path of its own."""
    rngs, norm = nnx.Rngs(0), layers.BatchNorm(64)
    convs = [tuned_conv(kernel, jnp.zeros_like(kernel[0, 0, 0]), 1, 1) for kernel in kernels]
    x = convs[2](convs[1](layers.conv_norm_pool(x, convs[0], norm)))
    lstm = with_values(
        layers.Lstm(2, 2, rngs=rngs),
        kernel=recurrent,
        recurrent_kernel=recurrent,
        bias=recurrent[0],
    )
    return lstm(x[:, 0].swapaxes(0, 1)), norm.var[...]


STACK_WEIGHTS = (
    [normal(3, 3, a, b) / (9 * a) ** 0.5 for a, b in ((3, 64), (64, 64), (64, 2))],
    normal(2, 8),
)


def test_bfloat16_stays_bfloat16_with_float32_statistics():
    arguments = normal(3, 6, 6, 3) + 2, *STACK_WEIGHTS
    rounded = jax.tree.map(lambda array: array.astype(jnp.bfloat16), arguments)
    *results, variance = output_and_gradients(stack_of_layers, *rounded)
    exact = jax.jit(stack_of_layers)(*arguments)
    assert {result.dtype.name for result in results} == {"bfloat16"}
    assert all(np.isfinite(np.float32(result)).all() for result in results)
    assert variance.dtype == np.float32
    np.testing.assert_allclose(np.float32(results[0]), exact[0], atol=0.03)
    np.testing.assert_allclose(variance, exact[1], rtol=0.01)


def test_layers_export_with_any_batch_size():
    images = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 6, 6, 3"), np.float32)
    exported = jax.export.export(jax.jit(stack_of_layers))(images, *STACK_WEIGHTS)
    arguments = normal(3, 6, 6, 3), *STACK_WEIGHTS
    expected = jax.jit(stack_of_layers)(*arguments)[0]
    np.testing.assert_allclose(exported.call(*arguments)[0], expected, atol=1e-5)


def test_dropout_masks_are_independent_and_keep_the_mean():
    dropout = layers.Dropout(0.25, rngs=nnx.Rngs(0))
    ones = np.ones((400, 500), np.float32)
    first, second = np.asarray(dropout(ones)), np.asarray(dropout(ones))
    np.testing.assert_allclose(np.unique(first), [0, 4 / 3])
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.005)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
    np.testing.assert_array_equal(layers.Dropout(0.25, rngs=nnx.Rngs(0))(ones), first)
    dropout.eval()
    np.testing.assert_array_equal(dropout(ones), ones)


def test_dropout_refuses_to_drop_everything():
    with pytest.raises(InputError, match="at least 0 and below 1, got 1"):
        layers.Dropout(1, rngs=nnx.Rngs(0))


@pytest.mark.parametrize(
    ("platform", "forced"), [("cuda", False), ("tpu", False), ("cpu", False), ("cpu", True)]
)
def test_accelerators_convolve_blocks_of_pixels_and_all_pool_by_slices(platform, forced):
    gradient = jax.grad(lambda x, kernel: layers.max_pool(convolve(x, kernel, 2)).sum(), (0, 1))
    with layers.accelerator_layers(forced):
        traced = jax.jit(gradient).trace(normal(2, 9, 9, 3), normal(3, 3, 3, 4))
        text = traced.lower(lowering_platforms=(platform,)).as_text()
    is_native = forced or platform != "cpu"
    assert ("(tensor<2x5x5x16xf32>, tensor<2x2x16x4xf32>)" in text) == is_native
    assert ("stablehlo.gather" in text) != is_native
    assert "stablehlo.select_and_scatter" not in text


def test_a_first_convolution_exports_for_all_platforms_and_any_batch_size():
    kernel, x = normal(7, 7, 3, 4), normal(3, 10, 13, 3)
    stem = jax.jit(lambda x: layers.max_pool(convolve(x, kernel, 2, 3), 3, 2, 1))
    images = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 10, 13, 3"), np.float32)
    exported = jax.export.export(stem, platforms=("cpu", "cuda", "rocm", "tpu"))(images)
    with layers.accelerator_layers(True):
        np.testing.assert_allclose(exported.call(x), stem(x), atol=1e-4)
