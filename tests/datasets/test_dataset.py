import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

from csijax import Dataset, InputError, prepare, read
from csijax.datasets import as_dataset
from tests.datasets.files import write_amplitudes, write_captures, write_manifest

PATTERN = "{subject}/{label}_*"
LABELS = ["walk", "sit"] * 3
PEOPLE = ["cy", "ann", "bob", "ann", "cy", "bob"]


def signals(count=6, seed=0):
    return 10 + np.random.default_rng(seed).random((count, 300, 30), np.float32)


def names(data):
    return [recording.name for recording in data.recordings]


def test_arrays_keep_their_order_and_are_not_changed_by_the_caller():
    values = signals()
    data = Dataset.from_arrays(values, LABELS, PEOPLE, rate=50, room="lab", day=range(6))
    values[:] = 0
    assert (names(data), data.path, len(data)) == (list("012345"), None, 6)
    assert data.recordings[3].fields == {
        "subject": "ann",
        "label": "sit",
        "room": "lab",
        "day": "3",
    }
    (capture,) = pickle.loads(pickle.dumps(data)).load(3)
    np.testing.assert_array_equal(capture.csi[..., 0, 0], signals()[3])
    assert capture.rate == 50
    assert repr(data) == "<Dataset 'arrays': 6 recordings, 2 classes, 3 people>"


def test_series_numbers_and_lists_give_the_same_dataset():
    plain = Dataset.from_arrays(signals(), list("010101"), list("112233"), rate=50)
    shuffled_index = [5, 3, 1, 0, 2, 4]
    other = Dataset.from_arrays(
        list(signals()),
        pd.Series([0.0, 1.0] * 3, shuffled_index),
        pd.Series([1, 1, 2, 2, 3, 3], shuffled_index, dtype="category"),
        rate=np.int64(50),
    )
    assert other.fingerprint == plain.fingerprint
    assert Dataset.from_arrays(signals(), list("010101"), list("112233"), 51).fingerprint != (
        plain.fingerprint
    )


def test_captures_in_memory_are_indexed_as_their_files_are(source, out):
    write_captures(source, "ann/sit_1", "bob/walk_1")
    stored = prepare(source, out, pattern=PATTERN)
    held = as_dataset(([read(source / name) for name in names(stored)], "x", ["ann", "bob"]))
    assert [e.signature for e in held.index.entries] == [e.signature for e in stored.index.entries]
    np.testing.assert_array_equal(held.sketches().values, stored.sketches().values)


def test_folds_index_the_callers_arrays_and_test_no_copy():
    values, labels, people = signals(8), np.array(["a", "b"] * 4), np.repeat(list("pqrs"), 2)
    values[1] = values[0]  # identical: counted once
    values[4] = 2 * values[2]  # rescaled: trained on, never tested
    data = Dataset.from_arrays(values, labels, people, rate=50)
    assert [r.name for r in data.copies[0].recordings] == ["0", "1"]
    folds = data.folds("subject")
    assert [test.tolist() for _, test in folds] == [[0], [3], [5], [6, 7]]
    assert folds[3][0].tolist() == [0, 2, 3, 4, 5]
    assert len(cross_val_score(DummyClassifier(), values, labels, cv=folds)) == 4


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((signals(), LABELS, PEOPLE), "Give that with `rate=`"),
        ((signals(), LABELS[:5], PEOPLE, 50), r"6 recordings.*label values.*\(5,\)"),
        ((signals(), np.eye(6), PEOPLE, 50), r"\(6, 6\)"),
        ((signals()[0], LABELS, PEOPLE, 50), r"shape \(300, 30\)"),
        ((np.ones((6, 3, 114, 50)), LABELS, PEOPLE, 50), "antennas. Put its axes"),
        ((signals(), LABELS, PEOPLE, "fast"), "one number"),
        ((signals(24), np.arange(24) / 4, "ann", 50), "24 different numbers.*no regression"),
        (signals(), "takes a Dataset, a prepared folder.*not ndarray"),
    ],
)
def test_bad_arrays_are_explained(data, message):
    with pytest.raises(InputError, match=message):
        as_dataset(data)


def test_numbered_classes_and_missing_labels():
    labels = [*range(29), None]
    data = Dataset.from_arrays(signals(30), labels, rate=50, numbered_classes=True)
    assert (len(data), data.index.unused) == (29, {"29": "it has no label"})
    assert {recording.subject for recording in data.recordings} == {""}


def test_a_missing_person_that_was_saved_as_text_is_nobody(source, out):
    people = np.asarray([*PEOPLE[:5], np.nan], dtype=str)
    assert Dataset.from_arrays(signals(), LABELS, people, 50).index.unused == {
        "5": "it has no subject"
    }
    write_captures(source, "a.dat", "b.dat")
    manifest = write_manifest(source, "path,subject,label", "a.dat,Nan,x", "b.dat,#N/A,x")
    assert prepare(source, out, manifest=manifest).index.unused == {"b.dat": "it has no subject"}


def test_concat_merges_people_copies_and_metadata(source, out):
    first = Dataset.from_arrays(signals(), LABELS, PEOPLE, rate=50, room="lab")
    more = np.stack([signals()[2], *signals(2, seed=1)])
    second = Dataset.from_arrays(more, ["walk", "WALK", "run"], ["bob", "Ann", "dee"], 50, day=2)
    stored = prepare(write_captures(source, "cy/sit_1"), out, pattern=PATTERN)
    data = pickle.loads(pickle.dumps(Dataset.concat([first, second, out])))
    assert names(data)[5:] == ["0-arrays/5", "1-arrays/1", "1-arrays/2", "2-out/cy/sit_1"]
    assert data.recordings[6].fields == {"subject": "ann", "label": "walk", "room": "", "day": "2"}
    assert [r.name for r in data.copies[0].recordings] == ["0-arrays/2", "1-arrays/0"]
    np.testing.assert_array_equal(data.load(8)[0].csi, stored.load(0)[0].csi)
    np.testing.assert_array_equal(data.sketches()[6], second.sketches()[1])
    assert [test.tolist() for _, test in data.folds()] == [[1, 3, 7], [2, 5], [0, 4, 9], [8]]


def test_concat_links_segments_of_one_capture_and_keeps_distinct_names(source, tmp_path):
    write_captures(source, "a.dat")
    parts = [
        prepare(source, tmp_path / row, manifest=write_manifest(tmp_path, header, f"a.dat,{row}"))
        for header in ["path,subject,label,start,end"]
        for row in ["p,x,0,1", "q,x,1,2"]
    ]
    data = Dataset.concat(parts)
    assert [(r.name, r.capture) for r in data.recordings] == [
        ("a.dat#0-1", "a.dat"),
        ("a.dat#1-2", "a.dat"),
    ]


def test_named_people_are_not_joined_with_unnamed_ones():
    with pytest.raises(InputError, match="whether they name people"):
        Dataset.concat([(signals(), LABELS, PEOPLE, 50), (signals(seed=1), LABELS, None, 50)])


def test_a_stacked_file_opens_and_can_be_prepared(tmp_path, out):
    path = tmp_path / "study.npz"
    np.savez(path, X=signals(), y=LABELS, subjects=PEOPLE, rate=50, day=np.arange(6))
    expected = Dataset.from_arrays(signals(), LABELS, PEOPLE, rate=50, day=range(6))
    assert (as_dataset(path).fingerprint, as_dataset(path).name) == (expected.fingerprint, "study")
    stored = prepare(path, out)
    assert names(stored) == list("132504")
    np.testing.assert_array_equal(stored.load(1)[0].csi, expected.load(3)[0].csi)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": LABELS}, "packets per second"),
        ({"y": np.array(LABELS, object), "rate": 50}, "dtype=str"),
        ({"rate": 50}, "labels=y"),
    ],
)
def test_a_bad_stacked_file_is_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", X=signals(), **arrays)
    with pytest.raises(InputError, match=f"a.npz.*{message}"):
        Dataset(tmp_path / "a.npz")


@pytest.mark.parametrize(("rate", "packets"), [(51, 200), (50, 201)])
def test_a_dataset_that_was_prepared_again_is_not_mixed_in(source, out, rate, packets):
    write_amplitudes(source, "a/x_1")
    opened = prepare(source, out, pattern=PATTERN, rate=50)
    prepare(source, out, pattern=PATTERN, rate=50)
    assert opened.load(0)[0].rate == 50
    write_amplitudes(source, "a/x_1", packets)
    prepare(source, out, pattern=PATTERN, rate=rate)
    with pytest.raises(InputError, match="replaced after the dataset was opened"):
        opened.load(0)
    with pytest.raises(InputError, match="prepared again"):
        opened.sketches()


def test_the_first_format_is_checked_too(source, out):
    shutil.copytree(Path(__file__).parents[1] / "stored/1/data", out)
    opened = Dataset(out)
    assert all(opened.load(i) for i in range(len(opened)))
    assert len(Dataset.concat([opened, opened])) == len(opened)
    write_captures(source, *names(opened))
    prepare(source, out, dataset="simulated")
    with pytest.raises(InputError, match="replaced"):
        opened.load(0)
