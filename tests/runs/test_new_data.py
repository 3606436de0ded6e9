"""`evaluate` and `calibrate`, which give a finished model another dataset."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from csijax import InputError, crossval, read
from csijax.cli.main import main
from csijax.datasets import Dataset, prepare, simulate
from csijax.inference.heads.novelty import Novelty
from csijax.inference.predictor import load_predictor, predict
from csijax.inference.storage import load_model
from csijax.runs.calibrate import calibrate
from csijax.runs.evaluate import evaluate
from csijax.runs.few_shot import earliest_first
from tests import tiny

FOLD = {"fold": 3, "config": tiny.__file__}  # It has not seen person4.


@pytest.fixture(scope="module")
def results(tiny_run):
    return json.loads((tiny_run / "results.json").read_text())


@pytest.fixture(scope="module")
def newcomer(results):
    return results["folds"][0]["test"][0]


def dataset_of(folder, files):
    """`files` maps each new `person/label_N.dat` to its source."""
    for name, source in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / "in" / name)
    return prepare(folder / "in", folder / "data", pattern="{subject}/{label}_*").path


def test_evaluating_on_the_test_person_repeats_the_run(
    tiny_run, tiny_data, results, newcomer, tmp_path, capsys
):
    flags = [f"--data={tiny_data}", f"--select=subject={newcomer}", f"--out={tmp_path}"]
    main(["evaluate", str(tiny_run), *flags])
    assert "on new data: tested only on people held out" in capsys.readouterr().out
    assert tiny.predictions(tmp_path) == tiny.predictions(tiny_run)
    again = json.loads((tmp_path / "results.json").read_text())
    assert again["confusion"] == results["confusion"]
    assert again["confidence"]["error_after"] == pytest.approx(results["confidence"]["error_after"])
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()
    with pytest.raises(SystemExit, match="is in use"):
        main(["evaluate", str(tiny_run), *flags])


def test_known_recordings_are_left_out_and_known_people_marked(tiny_folds, tiny_captures, tmp_path):
    run = shutil.copytree(tiny_folds[0], tmp_path / "run")
    whole = (tiny_captures / "person2/walk_1.dat").read_bytes()
    (tmp_path / "cut.dat").write_bytes(whole[: len(whole) * 3 // 4])
    files = {
        "zoe/walk_same.dat": tiny_captures / "person1/walk_1.dat",
        "zoe/walk_cut.dat": tmp_path / "cut.dat",
        "zoe/WALK_new.dat": tiny_captures / "person4/walk_1.dat",
        "PERSON1/dance_new.dat": tiny_captures / "person4/wave_1.dat",
    }
    found = evaluate(run, dataset_of(tmp_path, files), **FOLD)
    assert found["left_out"] == {
        "zoe/walk_same.dat": "person1/walk_1.dat",
        "zoe/walk_cut.dat": "person2/walk_1.dat",
    }
    assert (found["count"], found["people_on_both_sides"]) == (2, ["person1"])
    assert found["per_class"]["dance"]["recall"] == 0
    assert "LEAKY" in (run / "evaluations/data/report.html").read_text()


def test_useless_data_is_refused_and_leaves_no_folder(
    tiny_folds, tiny_data, tiny_captures, tmp_path
):
    run, out = tiny_folds[0], tmp_path / "out"
    renamed = dataset_of(tmp_path, {"zoe/dance_1.dat": tiny_captures / "person4/wave_1.dat"})
    for command, data, select, message in [
        (evaluate, tiny_data, {"subject": ["person1"]}, "already seen all"),
        (calibrate, tiny_data, {"subject": ["person1"]}, "already seen all"),
        (evaluate, renamed, {}, "none of the model's"),
        (calibrate, renamed, {}, "does not know dance.*recordings of sit down, walk, wave"),
        (calibrate, tiny_data, {"label": ["walk"]}, "at least two classes"),
    ]:
        with pytest.raises(InputError, match=message):
            command(run, data, out, select=select, **FOLD)
    assert not out.exists()


def test_a_calibrated_model_learns_this_persons_labels(
    tiny_run, tiny_captures, newcomer, tmp_path, capsys
):
    """The labels are swapped, so only the calibration can get them right."""
    own, swap = tiny_captures / newcomer, {"walk": "wave", "wave": "walk"}
    files = {f"zoe/{swap[name]}_{n}.dat": own / f"{name}_{n}.dat" for name in swap for n in (1, 2)}
    data, out = dataset_of(tmp_path, files), tmp_path / "zoe"
    untouched = (tiny_run / "model/model.json").read_bytes()
    main(["calibrate", str(tiny_run), f"--data={data}", f"--out={out}"])
    assert "recognised as before: sit down" in capsys.readouterr().out
    assert (tiny_run / "model/model.json").read_bytes() == untouched
    predictor = load_predictor(out)
    assert {name: predictor(read(own / f"{name}_3.dat")).label for name in swap} == swap
    centres = [len(load_model(path).head(Novelty).centres) for path in (tiny_run, out)]
    assert centres == [3, 3 + len(files)]
    with pytest.raises(InputError, match="already seen all"):
        evaluate(out, data)
    calibrate(out, data, tmp_path / "again")
    assert (tmp_path / "again/model.json").read_text() == (out / "model.json").read_text()


def test_crossval_scores_what_calibrate_would_give(tiny_folds, tiny_data, tiny_captures, tmp_path):
    run = shutil.copytree(tiny_folds[0], tmp_path / "run")
    for number in range(3):
        shutil.rmtree(run / f"fold_{number}")
    results = crossval(tiny_data, run, tiny.__file__, fold=3, calibration=True)
    ((count, scores),) = results["calibrated"].items()
    assert (count, scores["count"], scores["people"], results["count"]) == ("1", 6, 1, 9)
    select = {"subject": ["person4"], "repetition": ["1"]}
    assert calibrate(run, tiny_data, tmp_path / "own", select=select, **FOLD)["held_out"] is None
    later = sorted(tiny_captures.glob("person4/*_[23].dat"))
    for expected, found in (
        (scores, predict(tmp_path / "own", later, config=tiny.__file__)),
        (scores["uncalibrated"], predict(run, later, **FOLD)),
    ):
        is_right = [path.name.startswith(found[str(path)].label) for path in later]
        assert expected["accuracy"] == pytest.approx(np.mean(is_right))


def test_the_earliest_go_by_date_or_else_by_number(tiny_data):
    entry = Dataset(tiny_data).index.entries[0]

    def order(*starts):
        recordings = [dataclasses.replace(entry.recording, name=f"walk_{n}") for n in (10, 2, 1)]
        pairs = zip(recordings, starts, strict=True)
        return earliest_first(
            [dataclasses.replace(entry, recording=r, started=s) for r, s in pairs]
        )

    assert order(1.7e9, 1.9e9, 1.8e9) == [0, 2, 1]
    assert order(1, 3, 2) == order(None, None, None) == [2, 1, 0]


def test_chance_refers_to_the_classes_that_were_scored(tiny_run, tiny_data, newcomer, tmp_path):
    select = {"subject": newcomer, "label": ["walk", "wave"]}
    assert evaluate(tiny_run, tiny_data, tmp_path, select=select).chance == 1 / 2


def test_evaluate_has_the_checks_of_predict(tiny_run, tiny_captures, newcomer):
    predictor = load_predictor(tiny_run)
    captures = [read(tiny_captures / newcomer / f"{name}_1.dat") for name in ("walk", "wave")]

    def scored(signals, rate, **options):
        data = Dataset.from_arrays(signals, ["walk", "wave"], "zoe", rate)
        return evaluate(predictor, data, **options)

    assert not scored([capture.csi for capture in captures], 100).cautions
    with pytest.raises(InputError, match="10 packets a second"):
        scored([capture.csi[::10] for capture in captures], 10)
    (caution,) = scored([capture.csi[:40] for capture in captures], 100).cautions
    assert "2 of the 2 recordings" in caution and "lasts 0.4 s" in caution

    two_antennas = [capture.csi[:, :, :2] for capture in captures]
    with pytest.raises(InputError, match="other_hardware"):
        scored(two_antennas, 100)
    assert "other hardware" in str(scored(two_antennas, 100, other_hardware=True))


def test_calibrate_adds_a_class(tiny_run, tmp_path):
    simulate(tmp_path / "in", people=1, activities=4, repetitions=5, seed=3)
    data = prepare(tmp_path / "in", tmp_path / "data", dataset="simulated")
    found = calibrate(tiny_run, data, tmp_path / "out", select={"repetition": [1, 2, 3]})
    assert found["added"] == ["fall"]
    low, high = found["held_out"]["interval_after"]
    assert low < found["held_out"]["after"] <= high and high - low > 0.3
    later = evaluate(tmp_path / "out", data)
    assert later.count == 8 and later.per_class["fall"].f1 == 1
