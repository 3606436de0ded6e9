import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from csijax.datasets import Dataset
from csijax.inference.heads.novelty import Novelty
from csijax.inference.storage import load_model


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
    distances = Novelty.fit(points, labels).distances(new)
    np.testing.assert_allclose(distances * features**0.5, expected, rtol=1e-4)


def test_one_recording_a_class_gives_finite_distances():
    distances = Novelty.fit(np.eye(3)[:2], np.array(["a", "b"])).distances(np.eye(3))
    assert distances[0] == distances[1] == 0 < distances[2] < np.inf


def test_the_threshold_lets_95_percent_of_new_recordings_pass():
    novelty = Novelty.fit(np.eye(2), np.array(["a", "b"]))
    draws = np.random.default_rng(0).random((2000, 40))
    passes = [new <= novelty.with_threshold(np.array(rest)).threshold for new, *rest in draws]
    assert np.mean(passes) == pytest.approx(0.95, 0.02)
    assert novelty.with_threshold(np.array([3.0, 1.0])).threshold == 3


def test_a_run_takes_its_threshold_from_its_validation_people(tiny_run, tiny_data):
    model, dataset = load_model(tiny_run), Dataset(tiny_data)
    (fold,) = json.loads((tiny_run / "results.json").read_bytes())["folds"]

    def of(part):
        chosen = [i for i, each in enumerate(dataset.recordings) if each.subject in fold[part]]
        examples = np.concatenate([model.config.examples(dataset.load(i)) for i in chosen])
        labels = np.array([dataset.recordings[index].label for index in chosen])
        return model.embed(
            examples, np.arange(len(chosen)).repeat(model.config.examples.views)
        ), labels

    (points, labels), novelty = of("train"), model.head(Novelty)
    largest = Novelty.fit(points, labels).distances(of("validation")[0]).max()
    assert novelty.threshold == pytest.approx(largest, rel=1e-4)
    assert not novelty.is_novel(points).any()
    strange = np.random.default_rng(0).normal(0, 30, (1, *model.example_shape))
    assert novelty.is_novel(model.embed(strange, np.zeros(1))).all()
