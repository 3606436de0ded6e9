import csv
import json

import jax
import numpy as np
import pytest

import csijax
from csijax.config import describe, load_config
from csijax.config.overrides import with_changes
from csijax.config.serialization import rebuild
from csijax.grids import load_grid
from csijax.inference.predictor import load_predictor
from csijax.signals.examples import Windows
from csijax.sweeps.cells import plan_cells
from csijax.training.batches import Batch
from csijax.training.step import Steps, Timetable

GRID = load_grid("moshiri")


@pytest.mark.parametrize("reduced", [False, True])
def test_windows_step_by_50_rows_and_every_config_can_be_stored(reduced):
    for cell in plan_cells(GRID, {}, reduced):
        config = cell.jobs[0].config
        assert rebuild(json.loads(json.dumps(describe(config)))) == config
        if isinstance(windows := config.examples, Windows):
            assert round(windows.step * windows.rate) / windows.rate == 50 / 200


@pytest.mark.parametrize(
    ("name", "shape"), [("cnn1d", (8, 52)), ("dense_lstm", (32, 48)), ("gabor_fc", (1, 320))]
)
def test_penalties_and_augmentations_fit_the_training_step(name, shape):
    config = load_config(name)
    steps, scaling = Steps(config, shape, 7), np.ones((2, shape[-1]), np.float32)
    state = jax.eval_shape(steps.start, 0, *scaling)
    batch = Batch(np.ones((4, *shape), np.float32), np.arange(4, dtype=np.int32))
    assert jax.eval_shape(steps.update, state, batch, Timetable(9, 3.0)) == state


def test_a_saved_forest_labels_captures_as_its_run_did(tiny_data, tiny_captures, tmp_path):
    config = with_changes(load_config("random_forest"), {"model.trees": 10, "examples.step": 1.0})
    results = csijax.train(tiny_data, tmp_path, config)
    assert results["accuracy"] > results["chance"]
    rows = list(csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines()))
    predictor = load_predictor(tmp_path)
    found = [predictor(predictor.read(tiny_captures / row["recording"])).label for row in rows]
    assert found == [row["predicted"] for row in rows]
