import dataclasses

import jax
import numpy as np
import pytest

import csijax
from csijax.config import Optimizer
from csijax.datasets import Dataset
from csijax.training.batches import Batch
from csijax.training.cutting import cut_examples
from csijax.training.step import Steps, Timetable, learning_rate
from csijax.training.trainer import Trainer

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
    lines = traced.lower(lowering_platforms=("cuda", "tpu")).as_text().splitlines()
    products = [line for line in lines if "dot_general" in line or ".convolution" in line]
    assert any("bf16" in line for line in products)


def test_folds_of_different_sizes_learn_through_one_compiled_step(tiny_data, tmp_path):
    config = dataclasses.replace(csijax.load_config("cnn2d"), epochs=12, batch_size=8)
    config = dataclasses.replace(config, imaging=dataclasses.replace(config.imaging, size=16))
    config = dataclasses.replace(config, optimizer=Optimizer(3e-3))
    examples = cut_examples(Dataset(tiny_data), range(27), config.examples)
    trainer = Trainer(config)
    for size in (18, 27):
        training = examples.subset(np.arange(size))
        trained = trainer.fit(training, examples.subset([]), tmp_path / str(size))
        assert trained.history[-1]["loss"] < trained.history[0]["loss"] / 2
    assert trainer.steps(examples.signals[0].shape, 3).advance._cache_size() == 1
    alone = trained.model.log_probabilities(examples.signals[11:12])
    assert np.array_equal(alone[0], trained.model.log_probabilities(examples.signals)[11])
