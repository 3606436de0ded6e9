import numpy as np
import pytest
from scipy import special, stats

from csijax.scoring.intervals import group_interval


def person_interval(counts, captures=None):
    return vars(group_interval(counts[:, None], captures))


def confusions(right, each=40):
    """Two classes; person i gets `right[i]` of `each` recordings of either class right."""
    return np.array([[[hits, each - hits], [each - hits, hits]] for hits in right])


def test_accuracy_with_many_people_has_students_interval_of_their_mean():
    right = np.random.default_rng(0).integers(10, 38, 400)
    expected = stats.ttest_1samp(right / 40, 0).confidence_interval()
    assert person_interval(confusions(right))["accuracy"] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("right", [0, 30, 40])
def test_people_who_agree_give_no_narrower_interval_than_independent_recordings(right):
    low, high = person_interval(confusions([right] * 8))["accuracy"]
    exact = stats.binomtest(16 * right, 640).proportion_ci()
    assert 0 <= low <= exact.low and exact.high <= high <= 1
    assert high - low < 1.5 * (exact.high - exact.low)


def test_more_recordings_of_the_same_people_do_not_narrow_it():
    few, many = (person_interval(n * confusions([10, 20, 30, 35])) for n in (1, 100))
    assert many["macro_f1"] == pytest.approx(few["macro_f1"], abs=0.005)


def test_it_says_when_people_are_too_few():
    assert person_interval(confusions([30]))["macro_f1"] is None
    assert [person_interval(confusions([30] * n))["too_few"] for n in (1, 5, 6)] == [1, 1, 0]


@pytest.mark.parametrize("people", [4, 10])
def test_it_covers_the_true_score(people):
    random = np.random.default_rng(people)
    skills = special.expit(random.normal(1, 0.8, (500, people)))
    truth = stats.norm(1, 0.8).expect(special.expit)
    studies = map(confusions, random.binomial(40, skills))
    low, high = np.transpose([person_interval(study)["macro_f1"] for study in studies])
    assert 0.92 < np.mean((low <= truth) & (truth <= high)) < 0.99


def test_windows_of_a_few_captures_count_as_those_captures():
    low, high = person_interval(confusions([30] * 6), captures=12)["accuracy"]
    exact = stats.binomtest(9, 12).proportion_ci()
    assert low <= exact.low and exact.high <= high
