"""What each format version stored still opens, from another folder than it was written in.

A version's folder holds four simulated recordings, the capture of one of them, and a
`train --split none` of a shrunken default recipe, less its report and most checkpoints.
"""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import csijax
from csijax.cli.main import main
from csijax.datasets import PreparedDataset
from csijax.signals import augmentation
from csijax.training import step
from tests import tiny

RECORDING = "person1/walk_1.dat"


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda p: p.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "moved")


def test_the_dataset_opens_whole(stored):
    dataset = PreparedDataset(stored / "data")
    loaded = {r.name: dataset.load(number)[0] for number, r in enumerate(dataset.recordings)}
    assert sorted((r.subject, r.label) for r in dataset.recordings) == [
        (person, label) for person in ("person1", "person2") for label in ("walk", "wave")
    ]
    capture = csijax.read(stored / "walk_1.dat")
    np.testing.assert_array_equal(loaded[RECORDING].csi, capture.csi)
    np.testing.assert_allclose(loaded[RECORDING].times, capture.times, atol=1e-6)


def test_the_models_predict_what_they_did(stored):
    file = stored / "walk_1.dat"
    (row,) = (row for row in tiny.predictions(stored / "run") if row["recording"] == RECORDING)
    (held_out,) = csijax.predict(stored / "run", file, fold=int(row["fold"])).values()
    assert held_out.label == row["predicted"]
    assert held_out.raw.max() == pytest.approx(float(row["probability"]), abs=1e-3)
    assert csijax.predict(stored / "run", file)[str(file)].label == "walk"


@pytest.fixture
def stored_runs_noise(monkeypatch):
    """The random numbers that the stored runs drew, so that a repeated step can be compared."""

    def noise(key, signals, spread):
        words = jax.random.bits(key, (-(-signals.size // 4),), np.uint32)
        draws = jax.lax.bitcast_convert_type(words, np.uint8).ravel()[: signals.size]
        return signals + (draws.reshape(signals.shape) - 127.5) * (spread * 12**0.5 / 256)

    monkeypatch.setattr(augmentation, "noise", noise)
    step._cached_steps.cache_clear()
    yield
    step._cached_steps.cache_clear()


def test_the_run_continues_from_its_checkpoint(stored, stored_runs_noise, said):
    run = stored / "run"
    weights, before = tiny.weights(run), json.loads((run / "results.json").read_text())
    (run / "fold_0/result.json").unlink()
    shutil.rmtree(run / "fold_0/checkpoints/6")
    after = csijax.train(stored / "data", run, csijax.load_model(run).config, split="none")
    assert "continuing from step 5 of 6" in said() and said().count("is kept") == 2
    np.testing.assert_allclose(tiny.weights(run), weights, atol=1e-3)
    assert after["confusion"] == before["confusion"] and (run / "report.html").exists()


@pytest.mark.parametrize(
    "record", ["data/csijax-dataset.json", "run/run.json", "run/model/model.json"]
)
def test_a_newer_version_is_refused(stored, record):
    newer = json.loads((stored / record).read_text()) | {"format_version": 99}
    (stored / record).write_text(json.dumps(newer))
    with pytest.raises(csijax.InputError, match=r"format version 99.* Upgrade csijax"):
        config = csijax.load_model(stored / "run").config
        csijax.train(stored / "data", stored / "run", config, split="none")


def test_the_results_open_for_a_comparison_and_an_audit(stored):
    again = shutil.copytree(stored / "run", stored / "again")
    (pair,) = csijax.compare([stored / "run", again])["pairs"]
    assert pair["difference"] == 0
    checked = csijax.audit(stored / "data", workdir=again).checked
    assert "split by subject, in 2 fold(s)" in checked[1]


def test_the_command_that_began_a_run_continues_it_after_the_default_has_changed(tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "stored/1", tmp_path / "moved")
    (stored / "run/fold_0/result.json").unlink()
    command = ["train", f"--data={stored}/data", f"--workdir={stored}/run", "--split=none"]
    sizes = ["model.kernels=(3,)", "model.width=4", "model.depth=1", "max_steps=6", "batch_size=4"]
    for _ in range(2):
        main([*command, *(f"--config.{size}" for size in sizes)])
    assert not csijax.load_model(stored / "run").config.examples.repair
    with pytest.raises(SystemExit, match="holds another run"):
        main([*command, *(f"--config.{size}" for size in sizes[1:])])
