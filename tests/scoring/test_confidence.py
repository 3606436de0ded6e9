import json

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from csijax.datasets import Recording
from csijax.inference.heads.temperature import Temperature
from csijax.inference.storage import load_model
from csijax.scoring.confidence import measure_confidence
from csijax.scoring.predictions import Predictions


def measured(probabilities, classes, temperature=None):
    recordings = [Recording("", "", str(number), "") for number in range(probabilities.shape[1])]
    names = np.array([recording.label for recording in recordings])
    tested = Predictions(recordings, names, classes, 0 * classes, probabilities[None])
    return measure_confidence(tested, temperature, "")


def overconfident(factor, count=3000):
    rng = np.random.default_rng(0)
    logits = 1.5 * rng.normal(size=(count, 4))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return scipy.special.softmax(factor * logits, axis=1), classes


@given(st.floats(0.1, 10), st.integers(0, 99))
def test_tempering_divides_the_logits(temperature, seed):
    logits = np.random.default_rng(seed).normal(size=(3, 5))
    found = Temperature(temperature).adjust_recording(scipy.special.softmax(logits, axis=1))
    np.testing.assert_allclose(found, scipy.special.softmax(logits / temperature, 1), atol=1e-4)


@pytest.mark.parametrize("factor", [0.4, 2.0])
def test_the_temperature_undoes_a_known_distortion(factor):
    found = measured(*overconfident(factor), Temperature.fit(*overconfident(factor)))
    assert found.temperature == pytest.approx(factor, rel=0.08)
    assert found.error_after < 0.03 < 0.1 < found.error_before


def test_three_right_answers_do_not_make_a_model_certain():
    probabilities = np.eye(3)
    confidence = Temperature.fit(probabilities, np.arange(3)).adjust_recording(probabilities).max()
    assert confidence == pytest.approx(4 / 5, abs=0.02)


def test_the_bins_are_those_of_scikit_learn():
    probabilities, classes = overconfident(2.0)
    found = measured(probabilities, classes)
    is_right, confidence = probabilities.argmax(1) == classes, probabilities.max(1)
    accuracy, mean = calibration_curve(is_right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(
        [[b.accuracy, b.confidence] for b in found.bins], np.c_[accuracy, mean]
    )
    counts = np.histogram(confidence, 10, (0, 1))[0]
    assert found.error_before == pytest.approx(
        np.average(abs(accuracy - mean), weights=counts[counts > 0])
    )


def test_no_fold_is_scaled_by_a_temperature_that_it_helped_to_fit(tiny_folds):
    run, results = tiny_folds
    classes = np.repeat(range(3), 3)  # of each person's recordings, by name
    stored = [json.loads((run / f"fold_{n}/result.json").read_text()) for n in range(4)]
    folds = [np.reshape(own["probabilities"], (9, -1, 3)).mean(axis=1) for own in stored]
    scaled = [
        Temperature.fit(
            np.vstack(folds[:n] + folds[n + 1 :]), np.tile(classes, 3)
        ).adjust_recording(own)
        for n, own in enumerate(folds)
    ]
    error = measured(np.vstack(scaled), np.tile(classes, 4)).error_before
    assert results["confidence"]["error_after"] == pytest.approx(error)


def test_a_model_carries_its_temperature_and_its_held_out_score(tiny_run):
    results, model = json.loads((tiny_run / "results.json").read_text()), load_model(tiny_run)
    facts = json.loads((tiny_run / "model/model.json").read_text())["facts"]
    assert model.head(Temperature).value == results["confidence"]["temperature"] > 0
    assert facts["temperature"] == model.head(Temperature).value
    assert facts["score"]["macro_f1"] == model.provenance.score.macro_f1 == results["macro_f1"]
