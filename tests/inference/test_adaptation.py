import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from csijax.runs.few_shot import Activations


def guessing(classes, seed=0, features=20):
    """Features that tell the class, and a network that guesses."""
    rng, classes = np.random.default_rng(seed), np.array(classes)
    values = 3 * rng.normal(size=(4, features))[classes] + rng.normal(size=(len(classes), features))
    guesses = scipy.special.log_softmax(2 * rng.normal(size=(len(classes), 4)), axis=1)
    return Activations(guesses, values, np.arange(len(classes)), classes, ())


def test_the_head_is_scikit_learns_ridge_with_balanced_classes():
    person = guessing([0, 0, 0, 1, 2, 2, 3, 3])
    features, shares = person.features, 2 / np.bincount(person.classes)[person.classes]
    scaled = features / (features.std(0) + 0.3 * features.std(0).mean())
    spread = np.trace(np.cov(scaled.T, aweights=shares, bias=True))
    votes = np.exp(person.log_probabilities / 2)
    votes *= (8 * balanced_accuracy_score(person.classes, votes.argmax(1)) + 1) / 10
    ridge = Ridge(0.5 * spread / 2).fit(scaled, np.eye(4)[person.classes] - votes, shares)
    expected = scipy.special.softmax(8 * (votes + ridge.predict(scaled)), axis=1)
    np.testing.assert_allclose(
        person.predict(np.arange(8), person.fit(np.arange(8))), expected, atol=1e-4
    )


def test_one_recording_of_each_class_corrects_a_network_that_guesses():
    person, later = guessing(list(range(4)) * 10), np.arange(4, 40)
    assert np.mean(person.predict(later).argmax(1) == person.classes[4:]) < 0.5
    assert (
        np.mean(person.predict(later, person.fit(range(4))).argmax(1) == person.classes[4:]) > 0.95
    )


@given(st.integers(0, 999))
def test_a_class_without_recordings_wins_exactly_where_it_did(seed):
    person, later = guessing([0, 1, 2] * 2 + [0, 1, 2, 3] * 5, seed), np.arange(6, 26)
    before, after = person.predict(later), person.predict(later, person.fit(range(6)))
    np.testing.assert_array_equal(before.argmax(1) == 3, after.argmax(1) == 3)
    np.testing.assert_allclose(after.sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("spread", [0, 1])
def test_features_that_tell_nothing_do_not_spoil_a_network_that_is_sure_and_right(spread):
    person, later = guessing(list(range(4)) * 10), np.arange(4, 40)
    person.log_probabilities[:] = np.log(0.02 + 0.92 * np.eye(4)[person.classes])
    person.features[:] = spread * np.random.default_rng(1).normal(size=(40, 20))
    after = person.predict(later, person.fit(range(4)))
    assert np.mean(after.argmax(1) == person.classes[4:]) > 0.9
