"""The default recipe from end to end, on simulated captures and with few steps."""

import dataclasses

import numpy as np
import pytest

import csijax
from csijax.datasets.simulator import simulate
from csijax.datasets.simulator.faults import FAULTS
from csijax.inference.export import export_predictor
from csijax.inference.predictor import load_predictor
from tests.inference.test_export import padded


@pytest.fixture(scope="module")
def predictor(tiny_captures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    data = csijax.prepare(tiny_captures, folder / "data", dataset="simulated")
    config = csijax.load_config()
    small = dataclasses.replace(config.model, kernels=(3, 3), depth=1, width=16)
    config = dataclasses.replace(config, model=small, batch_size=16, max_steps=40)
    csijax.train(data, folder / "run", config)
    return load_predictor(folder / "run")


def new_people(folder, *faults):
    simulate(folder, people=6, activities=3, repetitions=3, seed=1, faults=faults)
    return {path: csijax.read(path) for path in sorted(folder.glob("*/*.dat"))}


def test_each_of_the_radio_s_faults_costs_at_most_two_points(predictor, tmp_path):
    def accuracy(*faults):
        captures = new_people(tmp_path, *faults).items()
        return np.mean([path.name.startswith(predictor(c).label) for path, c in captures])

    clean = accuracy()
    assert clean > 0.8
    assert min(map(accuracy, FAULTS)) >= clean - 0.02


def test_an_export_includes_the_repairs_and_the_regression(predictor, tmp_path):
    assert predictor.model.arrays["network/ridge/weights"].any()
    captures = list(new_people(tmp_path, "quarter turns", "spikes").values())[::20]
    expected = [predictor(capture).probabilities for capture in captures]
    found = export_predictor(predictor)[0].call(*padded(captures))
    np.testing.assert_allclose(found, expected, atol=1e-3)
