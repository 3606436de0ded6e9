"""A still room, and what `calibrate` changes about it and about the classes."""

import jax
import numpy as np
import pytest

import csijax
from csijax.captures import parse
from csijax.datasets import simulate
from csijax.datasets.simulator import simulate_session
from csijax.inference.heads.stillness import MotionPeak, Stillness
from tests.inference.test_export import padded


def still(seed, person=5):
    return simulate_session([], person=person, pause=4, seed=seed)[0]


@pytest.fixture(scope="module")
def person(tmp_path_factory):
    """The captures of a new person, with three of a still room."""
    folder = tmp_path_factory.mktemp("person")
    simulate(folder, people=5, activities=3, repetitions=3)
    for number in range(3):
        (folder / f"person5/nobody_{number}.dat").write_bytes(still(number))
    return folder / "person5"


def calibrated(run, person, out, labels):
    data = csijax.prepare(person, out / "data", pattern="{label}_{trial}.dat")
    csijax.calibrate(run, data, out / "model", select={"label": labels})
    return csijax.load_predictor(out / "model")


def test_a_still_room_is_unknown_before_and_after_calibrating(tiny_run, person, tmp_path):
    before = csijax.load_predictor(tiny_run)
    for predictor in (before, calibrated(tiny_run, person, tmp_path, list(before.classes))):
        prediction = predictor(parse(still(7)))
        assert (prediction.label, prediction.confidence) == ("unknown", 0)
        for path in person.glob("[!n]*.dat"):
            examples = predictor.examples(capture := csijax.read(path))
            assert predictor(capture).label == predictor.from_examples(examples).label


def test_a_model_with_a_class_of_still_rooms_rejects_nothing():
    moving = {"walk": [MotionPeak(0.1, True)], "wave": [MotionPeak(0.02, True)]}
    assert Stillness.fit(moving).rejects([parse(still(7))], "wave")
    with_empty = Stillness.fit(moving | {"empty": [MotionPeak(1e-4, False)]})
    assert not with_empty.rejects([parse(still(7))], "wave")


def test_an_added_still_class_is_predicted_and_exported(tiny_run, person, tmp_path):
    classes = [*csijax.load_model(tiny_run).classes, "nobody"]
    predictor = calibrated(tiny_run, person, tmp_path, classes)
    captures = [parse(still(7)), csijax.read(person / "walk_1.dat")]
    predictions = list(map(predictor, captures))
    assert [prediction.label for prediction in predictions] == ["nobody", "walk"]
    assert csijax.export(predictor, tmp_path / "exported")["classes"] == classes
    artefact = jax.export.deserialize(bytearray((tmp_path / "exported/model.jax").read_bytes()))
    expected = [prediction.probabilities for prediction in predictions]
    np.testing.assert_allclose(artefact.call(*padded(captures)), expected, atol=1e-3)
