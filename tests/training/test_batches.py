import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.training.batches import Feeder
from csijax.training.example_set import ExampleSet
from csijax.training.fit import Fit
from csijax.training.placement import Placement
from tests.tiny import get_config


def drawn(count, size, steps, seed=0, per_dispatch=1, resident=False):
    signals = [np.full((2, 1), number, np.float32) for number in range(count)]
    labels = np.array([f"{number:02}" for number in range(count)])
    examples = ExampleSet.of(signals, labels, np.arange(count))
    config = dataclasses.replace(get_config(), batch_size=size, seed=seed)
    fit = Fit(config=config, examples=examples, train=np.arange(count), finish=print)
    placement = Placement((jax.devices()[0],), 1, per_dispatch, keeps_examples=resident)
    stacks = list(Feeder([fit], placement).batches([steps]))
    assert all(
        np.array_equal(np.array(each.signals)[..., 0, 0], each.classes) for each, _ in stacks
    )
    return np.concatenate([np.array(each.classes)[0, : used[0]].ravel() for each, used in stacks])


@given(count=st.integers(1, 20), size=st.integers(1, 30))
def test_each_epoch_holds_every_example_once(count, size):
    epochs = drawn(count, size, range(count)).reshape(size, count)
    assert (np.sort(epochs) == np.arange(count)).all()


def test_a_batch_depends_on_its_step_and_seed_alone():
    whole = drawn(20, 5, range(8))
    assert drawn(20, 5, range(3, 8)).tolist() == whole[15:].tolist()
    assert drawn(20, 5, range(8), per_dispatch=3).tolist() == whole.tolist()
    assert drawn(20, 5, range(8), per_dispatch=3, resident=True).tolist() == whole.tolist()
    assert whole[:20].tolist() != whole[20:].tolist()
    assert whole.tolist() != drawn(20, 5, range(8), seed=1).tolist()


def test_moments_survive_an_offset_and_a_constant_channel():
    signals = np.random.default_rng(0).normal([1e4, 7], [0.5, 0], (6, 50, 2)).astype(np.float32)
    mean, deviation = ExampleSet.of(list(signals), np.zeros(6), np.arange(6)).scaling(True).values()
    assert mean == pytest.approx(signals.mean((0, 1), np.float64))
    assert deviation == pytest.approx([signals[..., 0].std(dtype=np.float64), 1])
