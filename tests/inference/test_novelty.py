import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from csijax.datasets import Dataset
from csijax.inference.heads.novelty import Known, also_knowing, is_novel, points_of, threshold_for
from csijax.inference.model import load_model


@pytest.mark.parametrize(("count", "features"), [(200, 10), (30, 100)])
def test_the_distance_is_that_of_mahalanobis(count, features):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 3
    points = rng.normal(size=(count, features)) @ rng.normal(size=(features, features))
    points += 5 * labels[:, None]
    centres = np.stack([points[labels == label].mean(axis=0) for label in range(3)])
    spread = np.cov((points - centres[labels]).T, bias=True)
    spread += 0.3 * np.trace(spread) / features * np.eye(features)
    new = rng.normal(0, 8, (7, features))
    expected = cdist(new, centres, "mahalanobis", VI=np.linalg.inv(spread)).min(axis=1)
    distances = Known.fit(points, labels).distances(new)
    np.testing.assert_allclose(distances * features**0.5, expected, rtol=1e-4)


def test_one_recording_a_class_gives_finite_distances():
    distances = Known.fit(np.eye(3)[:2], np.array(["a", "b"])).distances(np.eye(3))
    assert distances[0] == distances[1] == 0 < distances[2] < np.inf


def test_the_threshold_lets_95_percent_of_new_recordings_pass():
    draws = np.random.default_rng(0).random((2000, 40))
    assert np.mean([own[0] <= threshold_for(own[1:]) for own in draws]) == pytest.approx(0.95, 0.02)
    assert threshold_for(np.array([3.0, 1.0])) == 3


def test_a_run_takes_its_threshold_from_its_validation_people(tiny_run, tiny_data):
    model, dataset = load_model(tiny_run), Dataset(tiny_data)
    (fold,) = json.loads((tiny_run / "results.json").read_bytes())["folds"]

    def of(part):
        chosen = [i for i, own in enumerate(dataset.recordings) if own.subject in fold[part]]
        examples = [model.config.examples(dataset.load(index)) for index in chosen]
        labels = np.array([dataset.recordings[index].label for index in chosen])
        return points_of(model, examples), labels, examples

    points, labels, examples = of("train")
    largest = Known.fit(points, labels).distances(of("validation")[0]).max()
    assert model.facts["novelty"]["threshold"] == pytest.approx(largest, rel=1e-4)
    assert not any(is_novel(model, own) for own in examples)
    strange = np.random.default_rng(0).normal(0, 30, examples[0].shape).astype(np.float32)
    assert is_novel(model, strange)
    taught = also_knowing(model, [strange])
    assert not is_novel(taught, strange)
    assert is_novel(also_knowing(taught, examples[:1]), strange)
