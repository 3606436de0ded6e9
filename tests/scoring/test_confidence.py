import json

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from csijax.inference.heads.temperature import fit_temperature, tempered
from csijax.inference.model import load_model
from csijax.scoring.confidence import Predictions


def overconfident(factor, count=3000):
    rng = np.random.default_rng(0)
    logits = 1.5 * rng.normal(size=(count, 4))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return Predictions(classes, scipy.special.softmax(factor * logits, axis=1))


@given(st.floats(0.1, 10), st.integers(0, 99))
def test_tempering_divides_the_logits(temperature, seed):
    logits = np.random.default_rng(seed).normal(size=(3, 5))
    found = tempered(scipy.special.softmax(logits, axis=1), temperature)
    np.testing.assert_allclose(found, scipy.special.softmax(logits / temperature, 1), atol=1e-4)


@pytest.mark.parametrize("factor", [0.4, 2.0])
def test_the_temperature_undoes_a_known_distortion(factor):
    predictions = overconfident(factor)
    assert predictions.temperature() == pytest.approx(factor, rel=0.08)
    assert predictions.at(predictions.temperature()).error() < 0.03 < 0.1 < predictions.error()


def test_three_right_answers_do_not_make_a_model_certain():
    probabilities = np.eye(3)
    confidence = tempered(probabilities, fit_temperature(probabilities, np.arange(3))).max()
    assert confidence == pytest.approx(4 / 5, abs=0.02)


def test_the_bins_are_those_of_scikit_learn():
    own = overconfident(2.0)
    is_right, confidence = own.probabilities.argmax(1) == own.classes, own.probabilities.max(1)
    accuracy, mean = calibration_curve(is_right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(
        [[b["accuracy"], b["confidence"]] for b in own.bins()], np.c_[accuracy, mean]
    )
    counts = np.histogram(confidence, 10, (0, 1))[0]
    assert own.error() == pytest.approx(
        np.average(abs(accuracy - mean), weights=counts[counts > 0])
    )


def test_no_fold_is_scaled_by_a_temperature_that_it_helped_to_fit(tiny_folds):
    run, results = tiny_folds
    classes = np.repeat(range(3), 3)  # of each person's recordings, by name
    stored = [json.loads((run / f"fold_{n}/result.json").read_text()) for n in range(4)]
    folds = [np.reshape(own["probabilities"], (9, -1, 3)).mean(axis=1) for own in stored]
    scaled = [
        tempered(own, fit_temperature(np.vstack(folds[:n] + folds[n + 1 :]), np.tile(classes, 3)))
        for n, own in enumerate(folds)
    ]
    error = Predictions(np.tile(classes, 4), np.vstack(scaled)).error()
    assert results["confidence"]["error_after"] == pytest.approx(error)


def test_a_model_carries_its_temperature_and_its_held_out_score(tiny_run):
    results, facts = json.loads((tiny_run / "results.json").read_text()), load_model(tiny_run).facts
    assert facts["temperature"] == results["confidence"]["temperature"] > 0
    assert facts["score"]["macro_f1"] == results["macro_f1"]
