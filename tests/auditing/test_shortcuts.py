import itertools

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from csijax import Dataset, audit, crossval, prepare
from csijax.captures import Capture
from csijax.errors import InputError
from tests.datasets.files import amplitudes
from tests.quick_recipe import QUICK_RECIPE

MIDNIGHT, HOUR, DAY = 1_714_521_600, 3600, 86_400


def shortcuts(result):
    cases = (case for f in result.cautions if f.kind == "shortcut" for case in f.cases)
    return {case.what.removeprefix("The ").partition(" alone")[0]: case.what for case in cases}


def study(cue=None, seed=0, people=4):
    """Two classes, which differ in `cue` alone. Each person has a day of their own."""
    random, captures, rows = np.random.default_rng(seed), [], []
    for person, label, _ in itertools.product(range(people), range(2), range(10)):
        packets = random.integers(20, 40) + 14 * label * (cue == "duration")
        rate = random.uniform(9, 11) * (1 + label * (cue == "packet rate"))
        packets = round(packets * rate / 10) + 1
        hour = random.uniform(8, 12) + 6 * label * (cue == "time of day")
        day = person + 30 * label * (cue == "time of recording")
        csi = amplitudes(packets, random.integers(10**9))
        csi[:, :9] += 2 * label * (cue == "still channel")
        times = MIDNIGHT + day * DAY + hour * HOUR + np.arange(packets) / rate
        captures.append(Capture(csi[..., None, None], np.arange(52), times, "array"))
        rows.append((label, person))
    return Dataset.from_arrays(captures, *zip(*rows, strict=True))


@pytest.mark.parametrize(
    "cue", ["duration", "packet rate", "time of day", "time of recording", "still channel"]
)
def test_each_shortcut_is_found_on_held_out_people(cue):
    assert list(shortcuts(audit(study(cue)))) == [cue]


def test_the_score_is_scikit_learns():
    data = study("time of day", seed=1)
    entries = data.index.entries
    labels, people = zip(*((r.label, r.subject) for r in data.recordings), strict=True)
    started = np.array([[entry.started - MIDNIGHT] for entry in entries])
    classifier, folds = KNeighborsClassifier(algorithm="kd_tree"), LeaveOneGroupOut()
    predicted = cross_val_predict(classifier, started, labels, groups=people, cv=folds)
    score = balanced_accuracy_score(labels, predicted)
    assert f"time of recording {score:.0%}," in audit(data).checked[2]


def test_honest_data_seldom_has_any():
    # Of 80 tests at the 0.5% level, three or more fail by chance in under 1% of cases.
    assert sum(len(shortcuts(audit(study(seed=seed, people=2)))) for seed in range(20)) <= 2


def drifting(folder, hours, **options):
    """Windows in which nothing moves, and the channel changes with the time of day."""
    for seed, (name, hour) in enumerate(hours.items()):
        seconds = hour * HOUR + np.arange(320) / 8
        drift = 4 * np.sin(2 * np.pi * seconds[:, None] / DAY + np.arange(52) / 9)
        values = (amplitudes(320, seed) + drift).astype(np.float32)
        np.savez(folder / f"{name}.npz", csi=values, timestamps=MIDNIGHT + seconds)
    return prepare(folder, folder / "data", window=2, **options)


def test_a_drift_that_follows_the_classes_flatters_a_model_and_is_caught(tmp_path):
    hours = {
        f"{person}_{label}_{take}": 24 * person + hour + take
        for person, take in itertools.product(range(4), range(2))
        for label, hour in (("empty", 7), ("occupied", 18))
    }
    data = drifting(tmp_path, hours, pattern="{subject}_{label}_*.npz")
    assert crossval(data, config=QUICK_RECIPE).macro_f1 > 0.9
    found = shortcuts(audit(data))
    assert found.keys() == {"time of day", "still channel"}
    assert "scores 100% on held-out people, where chance is 50%" in found["still channel"]


def test_a_drift_over_one_capture_of_each_class_is_refused_by_default_and_caught(tmp_path):
    data = drifting(tmp_path, {"empty": 7, "occupied": 18}, pattern="{label}.npz")
    with pytest.raises(InputError, match="the class or merely the capture"):
        crossval(data, config=QUICK_RECIPE)
    assert "100% on held-out blocks of time" in shortcuts(audit(data))["still channel"]


def test_many_windows_do_not_make_a_lucky_few_captures_significant(tmp_path):
    hours = {"a_empty": 7, "a_occupied": 18, "b_empty": 31, "b_occupied": 42}
    result = audit(drifting(tmp_path, hours, pattern="{subject}_{label}.npz"))
    assert "still channel 100%" in result.checked[2]
    assert not shortcuts(result)
