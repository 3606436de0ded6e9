import dataclasses
import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score

import csijax
from csijax.datasets import Dataset, prepare, simulate
from csijax.errors import InputError
from csijax.inference.storage import load_model
from tests.tiny import get_config, predictions, weights

CONFIG = get_config()


def test_crossval_scores_each_recording_once_on_held_out_people(tiny_data, tiny_folds):
    workdir, results = tiny_folds
    rows = predictions(workdir)
    names = [recording.name for recording in Dataset(tiny_data).recordings]
    assert [row["recording"] for row in rows] == names
    assert results == json.loads((workdir / "results.json").read_text())
    true, predicted = ([row[key] for row in rows] for key in ("label", "predicted"))
    assert results["macro_f1"] == pytest.approx(f1_score(true, predicted, average="macro"))
    assert results["per_example"]["count"] == 3 * results["count"]
    assert results["people_on_both_sides"] == []
    for row in rows:
        fold = results["folds"][int(row["fold"])]
        assert fold["test"] == [row["subject"]]
        assert len(set(fold["train"]) - {row["subject"]}) == 3


def test_a_recording_gets_the_mean_probabilities_of_its_windows(tiny_folds):
    workdir, results = tiny_folds
    windows = np.array(json.loads((workdir / "fold_0/result.json").read_text())["probabilities"])
    pooled = windows.reshape(-1, 3, windows.shape[1]).mean(axis=1)
    rows = [row for row in predictions(workdir) if row["fold"] == "0"]
    assert [row["predicted"] for row in rows] == [
        list(results["per_class"])[i] for i in pooled.argmax(1)
    ]
    assert [float(row["probability"]) for row in rows] == pytest.approx(pooled.max(1), abs=1e-4)


@pytest.mark.parametrize("config", [CONFIG, "default"], ids=["windows", "default"])
def test_replacing_the_test_persons_recordings_changes_no_weight(
    tiny_captures, tiny_data, tmp_path, config
):
    if config == "default":
        config = dataclasses.replace(csijax.load_config(), max_steps=4)
    # Other signals, more of them, and a class that nobody else has.
    simulate(tmp_path / "other", people=1, activities=4, repetitions=4, seed=1)
    shutil.copytree(tiny_captures, tmp_path / "captures", ignore=shutil.ignore_patterns("person1"))
    shutil.copytree(tmp_path / "other/person1", tmp_path / "captures/person1")
    prepare(tmp_path / "captures", tmp_path / "data", dataset="simulated")
    for data, workdir in ((tiny_data, tmp_path / "a"), (tmp_path / "data", tmp_path / "b")):
        results = csijax.crossval(data, workdir, config, fold=0)
        assert results["folds"][0]["test"] == ["person1"]
    assert np.array_equal(weights(tmp_path / "a"), weights(tmp_path / "b"))
    assert results["count"] == 16


def test_weights_do_depend_on_the_training_people(tiny_folds):
    assert not np.allclose(weights(tiny_folds[0], 0), weights(tiny_folds[0], 1))


def test_train_follows_validation_people(tiny_data, tmp_path):
    (fold,) = csijax.train(tiny_data, tmp_path, CONFIG)["folds"]
    assert [len(fold[part]) for part in ("train", "validation", "test")] == [2, 1, 1]
    assert len({*fold["train"], *fold["validation"], *fold["test"]}) == 4
    assert all(point["validation_loss"] > 0 for point in fold["history"])


@pytest.mark.parametrize(
    ("split", "unit", "count"),
    [("random-recording", "recording", 36), ("random-example", "example", 108)],
)
def test_random_splits_are_marked_as_leaky(tiny_data, tmp_path, split, unit, count):
    results = csijax.crossval(tiny_data, tmp_path, CONFIG, split=split, folds=2)
    assert (results["unit"], results["count"], len(predictions(tmp_path))) == (unit, count, 36)
    assert len(results["people_on_both_sides"]) == 4


def test_a_name_is_never_a_spreadsheet_formula(tiny_captures, tmp_path):
    for person, name in (("person1", "=1+1"), ("person2", "Zoë")):
        shutil.copytree(tiny_captures / person, tmp_path / "captures" / name)
    prepare(tmp_path / "captures", tmp_path / "data", pattern="{subject}/{label}_*.dat")
    csijax.crossval(tmp_path / "data", tmp_path / "run", CONFIG)
    assert {row["subject"] for row in predictions(tmp_path / "run")} == {"'=1+1", "Zoë"}


def test_a_copy_of_a_training_recording_is_never_scored(tiny_captures, tmp_path):
    shutil.copytree(tiny_captures, tmp_path / "captures")
    original = min((tmp_path / "captures/person2").glob("walk*"))
    content = original.read_bytes()
    (tmp_path / "captures/person1/walk_99.dat").write_bytes(content[: len(content) * 3 // 4])
    prepare(tmp_path / "captures", tmp_path / "data", pattern="{subject}/{label}_*.dat")
    results = csijax.crossval(tmp_path / "data", tmp_path / "run", CONFIG)
    pair = ("person1/walk_99.dat", f"person2/{original.name}")
    assert results["left_out"] == dict([pair, pair[::-1]])
    scored = {row["recording"] for row in predictions(tmp_path / "run")}
    assert len(scored) == results["count"] == 35 and not scored & set(pair)


def test_a_model_of_everyone_has_the_cross_validated_score(tiny_data, tiny_folds, tmp_path):
    results = csijax.train(tiny_data, tmp_path, CONFIG, split="none")
    provenance = load_model(tmp_path, config=CONFIG).provenance
    assert provenance.score.macro_f1 == results.macro_f1 == tiny_folds[1].macro_f1
    assert provenance.trained_on.people == list(results.per_person)
    with pytest.raises(InputError, match="needs a split"):
        csijax.crossval(tiny_data, tmp_path, CONFIG, split="none")


def test_folds_that_run_apart_pool_to_the_same_scores(tiny_data, tiny_folds, tmp_path):
    counts = [csijax.crossval(tiny_data, tmp_path, CONFIG, fold=n)["count"] for n in (2, 0, 3, 1)]
    assert counts == [9, 18, 27, 36]
    assert predictions(tmp_path) == predictions(tiny_folds[0])
