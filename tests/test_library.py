"""csijax from a notebook: arrays in, objects out, and scikit-learn both ways."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import csijax
from csijax.config.serialization import TAGS, describe, rebuild
from tests import tiny

ROOT = Path(__file__).parents[1]
CONFIG = tiny.get_config()


@pytest.fixture(scope="module")
def arrays(tiny_data):
    dataset = csijax.Dataset(tiny_data)
    signals = np.array([dataset.load(row)[0].csi[:280] for row in range(len(dataset))])
    labels, people = np.transpose([(each.label, each.subject) for each in dataset.recordings])
    return signals, labels, people


@pytest.fixture(scope="module")
def dataset(arrays):
    return csijax.Dataset.from_arrays(*arrays, rate=100, day=np.arange(36) % 3)


@pytest.fixture(scope="module")
def results(arrays):
    return csijax.crossval((*arrays, 100), config=CONFIG)


def test_arrays_are_scored_without_writing_a_file(arrays, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert csijax.crossval((*arrays, 100), config=CONFIG).macro_f1 == results["macro_f1"]
    assert not list(tmp_path.iterdir())
    table = pd.DataFrame(results.tables()["predictions"])
    assert table.label.tolist() == arrays[1].tolist()
    assert results.macro_f1 == pytest.approx(
        f1_score(table.label, table.predicted, average="macro")
    )


def test_results_show_themselves_and_write_their_report(dataset, results, tmp_path):
    score = f"{100 * results.macro_f1:.1f}"
    assert all(score in text for text in (str(results), repr(results), results._repr_html_()))
    assert all(len(pd.DataFrame(records)) for records in results.tables().values())
    assert score in results.write_report(tmp_path / "out").read_text("utf-8")
    with pytest.raises(csijax.InputError, match="is in use"):
        results.write_report(tmp_path / "out")
    members = pd.read_csv(tmp_path / "out/folds.csv")
    for number, (train, test) in enumerate(dataset.folds("subject")):
        parts = members[members.fold == number].groupby("split").recording.apply(list)
        assert (parts["train"], parts["test"]) == (train.tolist(), test.tolist())
    assert pickle.loads(pickle.dumps(results)) == results


def test_a_model_in_memory_labels_an_array_as_its_test_did(arrays, dataset):
    results = csijax.train(dataset, config=CONFIG)
    for row in results.tables()["predictions"]:
        prediction = results.predictor(arrays[0][int(row["recording"])], rate=100)
        assert prediction.raw.max() == pytest.approx(row["probability"], abs=1e-4)


@pytest.mark.parametrize(
    "classifier",
    [make_pipeline(StandardScaler(), LogisticRegression(C=0.01)), RidgeClassifier()],
    ids=["probabilities", "labels"],
)
def test_a_scikit_learn_model_scores_as_in_scikit_learn(arrays, dataset, tmp_path, classifier):
    results = csijax.crossval(dataset, tmp_path, csijax.Config(model=classifier))
    pipeline = make_pipeline(csijax.MotionFeatures(rate=100), classifier)
    expected = cross_val_predict(pipeline, arrays[0], arrays[1], cv=dataset.folds("subject"))
    assert [row["predicted"] for row in tiny.predictions(tmp_path)] == expected.tolist()
    assert results.macro_f1 > 0.6 and not hasattr(classifier, "classes_")
    assert csijax.crossval(dataset, tmp_path, csijax.Config(model=classifier)) == results


def test_a_scikit_learn_model_with_other_settings_is_another_run(dataset, tmp_path):
    def run(trees):
        config = csijax.Config(examples=CONFIG.examples, model=RandomForestClassifier(trees))
        return csijax.train(dataset, tmp_path, config)

    assert run(3).predictor(dataset.load(0)).label in ("sit down", "walk", "wave")
    with pytest.raises(csijax.InputError, match="another run"):
        run(4)


def test_the_classifier_scores_in_scikit_learn_as_in_crossval(arrays, dataset, results):
    classifier = csijax.ActivityClassifier(CONFIG, rate=100)
    scores = cross_val_score(classifier, *arrays[:2], cv=dataset.folds("subject"))
    assert scores == pytest.approx([fold.accuracy for fold in results.folds])


def test_a_search_reaches_the_config_and_keeps_the_labels_type(arrays, dataset):
    signals, numbers = list(arrays[0]), 5 * np.unique(arrays[1], return_inverse=True)[1]
    classifier = csijax.ActivityClassifier(CONFIG, rate=100)
    grid = {"config__examples__step": [0.9, 0.5]}
    search = GridSearchCV(classifier, grid, cv=dataset.folds("subject", folds=2)).fit(
        signals, numbers
    )
    best = search.best_estimator_
    assert best.config.examples.step == search.best_params_["config__examples__step"]
    assert best.classes_.tolist() == [0, 5, 10] and clone(best).config == best.config
    probabilities = best.predict_proba(signals[:4])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    restored = pickle.loads(pickle.dumps(best))
    assert restored.predict(signals[:4]).tolist() == (5 * probabilities.argmax(axis=1)).tolist()


def test_another_field_is_held_out_or_predicted(dataset):
    by_day = csijax.crossval(dataset, config=CONFIG, split="day")
    assert (by_day.group, list(by_day.per_group), by_day.leaky) == ("day", ["0", "1", "2"], False)
    assert len(by_day.people_on_both_sides) == 4 and by_day.interval.people == 3
    who = csijax.crossval(dataset, config=CONFIG, split="day", target="subject")
    assert list(who.per_class) == list(by_day.per_person) and who.chance == 1 / 4
    with pytest.raises(csijax.InputError, match="never occurs in training"):
        csijax.crossval(dataset, config=CONFIG, target="subject")


def test_a_model_of_data_that_names_nobody_is_scored_on_another_field(arrays):
    signals, labels, rooms = arrays
    data = csijax.Dataset.from_arrays(signals, labels, rate=100, site="lab", room=rooms)
    results = csijax.train(data, config=CONFIG, split="none", folds=2)
    assert (results.split, results.leaky, len(results.folds)) == ("room", False, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [1, 2]}, "`data=` takes a Dataset, .* not list"),
        ({"config": LogisticRegression()}, r"Config\(model=...\)"),
        ({"seeds": 3}, "`seeds=` takes a list"),
        ({"select": "walk"}, "`select=` takes a dict"),
        ({"split": ["subject"]}, "`split=` takes text"),
        ({"workdir": CONFIG}, "`workdir=` takes the path"),
        ({"folds": 1}, "`folds=` must be at least 2"),
        ({"folds": "2"}, "`folds=` takes a whole number"),
    ],
)
def test_a_wrong_argument_is_named_with_what_it_takes(dataset, arguments, message):
    with pytest.raises(csijax.InputError, match=message):
        csijax.crossval(**{"data": dataset, "config": CONFIG, **arguments})


def test_no_message_of_the_library_names_a_flag():
    sources = set((ROOT / "csijax").rglob("*.py")) - set((ROOT / "csijax").glob("cli/*.py"))
    for path in sources:
        messages = re.findall(r"InputError\(\s*((?:f?[\"'].*\s*)+)", path.read_text("utf-8"))
        outside_commands = [re.sub("`csijax .*?`", "", message) for message in messages]
        assert not [text for text in outside_commands if re.search(" --[a-z]", text)], path


def test_every_shipped_part_has_a_tag_that_leads_to_it():
    names = [path.stem for path in (ROOT / "csijax/configs").glob("[!_]*.py")]
    configs = [csijax.load_config(name) for name in names]
    assert [rebuild(describe(config)) for config in configs] == configs
    used = set(re.findall(r"'type': '([\w.]+)'", str(list(map(describe, configs)))))
    assert used == set(TAGS)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_the_examples_run(example, tmp_path):
    printed = subprocess.check_output([sys.executable, example], cwd=tmp_path, text=True)
    assert "SIMULATED" in printed and list(tmp_path.glob("*/*.html"))
