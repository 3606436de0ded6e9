import dataclasses

import jax
import numpy as np
import pytest

import csijax
from csijax.config import Optimizer
from csijax.datasets import Dataset
from csijax.training.batches import Batch
from csijax.training.placement import Placement
from csijax.training.step import Steps, Timetable, learning_rate

NEURAL = [
    "default", "imgfi", "resnet18", "resnet50", "vgg19", "shufflenet", "cnn2d", "cnn1d", "lstm",
    "blstm_attention", "convlstm", "dense_lstm", "gabor_fc",
]  # fmt: skip


def rates(settings, steps):
    return learning_rate(settings, np.array(steps), Timetable(steps=100, steps_per_epoch=10))


def test_the_rate_decays_after_each_epoch():
    assert rates(Optimizer(1.0, decay=0.8), [0, 9, 10, 25]) == pytest.approx([1, 1, 0.8, 0.64])


def test_one_cycle_rises_for_a_tenth_and_falls_to_zero():
    settings = Optimizer(2.0, schedule="one_cycle")
    assert np.asarray(rates(settings, [0, 9, 55, 100])) == pytest.approx([0.2, 2, 1, 0])


def test_muon_evens_out_a_hidden_matrix_s_update_and_leaves_the_others_to_adam():
    config = dataclasses.replace(csijax.load_config(), optimizer=Optimizer(method="muon"))
    optimizer = Steps(config, (8, 2), num_classes=2)._optimizer(1.0)
    matrix = np.array([[5.0, 5], [1, -1]], np.float32)  # Its singular values are as 5 to 1.
    gradients = {"hidden": {"kernel": matrix, "bias": matrix[1]}, "output": {"kernel": matrix}}
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    assert np.linalg.cond(updates["hidden"]["kernel"]) < 1.5
    np.testing.assert_array_equal(np.sign(updates["output"]["kernel"]), -np.sign(matrix))
    sizes = np.abs([*updates["output"]["kernel"], updates["hidden"]["bias"]])
    assert np.ptp(sizes) < 1e-4  # Adam's first step is the same for every weight.


def test_training_lasts_until_both_minima_are_reached_unless_epochs_are_given():
    config = dataclasses.replace(csijax.load_config(), batch_size=10, min_epochs=3, min_steps=50)
    assert [config.steps(examples) for examples in (100, 1000)] == [50, 300]
    assert dataclasses.replace(config, epochs=1).steps(100) == 10


@pytest.mark.parametrize("name", NEURAL)
def test_every_config_s_bfloat16_step_lowers_for_gpu_and_tpu(tiny_data, name):
    config = dataclasses.replace(csijax.load_config(name), precision="bfloat16", batch_size=4)
    shape = config.examples(Dataset(tiny_data).load(0)).shape[1:]
    steps, scaling = Steps(config, shape, num_classes=3), np.ones(shape[-1], np.float32)
    state = jax.eval_shape(steps.start, 0, scaling, scaling)
    batch = Batch(np.zeros((4, *shape), np.float32), np.zeros(4, np.int32))
    traced = steps.update.trace(state, batch, Timetable(10, 2.0))
    assert traced.out_info == state
    assert {array.dtype for array in jax.tree.leaves(state.weights)} == {np.dtype("float32")}
    # As an accelerator gets it: several fits, and several steps to a call.
    placement = Placement((jax.devices()[0],), fits=2, steps_per_dispatch=3)
    lines = steps.lower(placement, platforms=("cuda", "tpu")).as_text().splitlines()
    products = [line for line in lines if "dot_general" in line or ".convolution" in line]
    assert any("bf16" in line for line in products)
