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
