import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csijax
from csijax.captures import Capture
from csijax.datasets import Dataset, prepare
from csijax.datasets.duplicates.search import find_copies, find_matches, find_originals
from csijax.datasets.duplicates.sketches import SKETCH_FILE, Sketches, sketch
from csijax.datasets.layouts import get_layout
from csijax.errors import InputError


def matches(recordings, quantity="channel"):
    captures = (Capture(np.float32(x), np.empty(0), None, "array", quantity) for x in recordings)
    return find_matches(Sketches.of(map(sketch, captures)))


def pairs(recordings, quantity="channel"):
    return [(match.first, match.second) for match in matches(recordings, quantity)]


def amplitudes(capture):
    return np.abs(capture.csi).reshape(len(capture.csi), -1)


@pytest.fixture(scope="module")
def takes(tiny_data):
    """Nine takes by one person, three of each activity."""
    dataset = Dataset(tiny_data)
    return [amplitudes(dataset.load(index)[0]) for index in range(9)]


@given(st.integers(0, 8), st.integers(0, 200), st.integers(60, 90), st.floats(1e-3, 1e3))
def test_any_rescaled_stretch_is_found_with_its_length(takes, which, start, length, scale):
    (match,) = matches([*takes, scale * takes[which][start : start + length]])
    assert (match.first, match.second) == (which, 9)
    assert match.shares == pytest.approx((length / len(takes[which]), 1), abs=0.03)


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x + 40,
        np.round,
        lambda x: x[:, ::-1],
        lambda x: 20 * np.log10(x + 1),
        lambda x: x / x.mean(axis=1, keepdims=True),
        lambda x: np.delete(x, [70, 150, 220], axis=0),
        lambda x: np.pad(x, [(100, 100), (0, 0)]),
        lambda x: x + np.random.default_rng(0).normal(0, 0.1, x.shape),
    ],
)
def test_an_edited_copy_is_found(takes, edit):
    assert pairs([*takes, edit(takes[4])]) == [(4, 9)]


def test_many_copies_of_one_recording_all_meet(takes):
    assert len(pairs([takes[0] * (1 + i) for i in range(20)])) == 20 * 19 // 2


def test_a_copy_is_found_where_the_noise_has_a_rhythm():
    random = np.random.default_rng(0)
    rhythm = np.tile(random.normal(0, 1, (3, 30)), (100, 1))
    recordings = 50 + rhythm + random.normal(0, 0.5, (6, 300, 30))
    assert pairs([*recordings, 2 * recordings[1]]) == [(1, 6)]


def test_a_rescaled_velocity_profile_is_found():
    profiles = np.random.default_rng(0).random((5, 12, 400))
    assert pairs([*profiles, 3 * profiles[2][2:]], "velocity") == [(2, 5)]


@pytest.mark.parametrize("noise", [0.1, 1])
def test_takes_of_one_smooth_movement_are_no_copies(noise):
    random = np.random.default_rng(0)
    wave = 50 + 9 * np.sin(np.arange(400)[:, None] / 7 + np.arange(30) / 5)
    assert pairs(wave + random.normal(0, noise, (30, 400, 30))) == []


def test_padding_stillness_and_tiny_recordings_are_no_copies(takes):
    padded = [np.pad(take, [(200, 200), (0, 0)], mode="edge") for take in takes]
    assert pairs([*padded, np.ones((300, 90)), np.full((300, 90), 2), takes[0][:2]]) == []
    assert pairs([takes[0][:2], takes[1][:2]]) == []


def test_positions_follow_the_selection_and_sketches_stand_in_for_the_data(takes, tmp_path):
    for name, values in zip("abcd", [*takes[:3], takes[1][50:] / 2], strict=True):
        np.save(tmp_path / f"{name}_x.npy", values)
    data = prepare(tmp_path, tmp_path / "data", pattern="{subject}_{label}.npy", rate=100)
    take = data.sketches().take
    assert find_copies(take([0, 1, 2, 3])).tolist() == [[1, 3]]
    assert find_copies(take([3, 0, 1])).tolist() == [[0, 2]]
    assert find_copies(take([0, 2, 3])).tolist() == []
    assert find_originals(take([2, 3]), take([0, 1])) == {1: 1}


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"text"])
def test_damaged_sketches_are_named(tiny_data, tmp_path, content):
    data = shutil.copytree(tiny_data, tmp_path / "data")
    (data / SKETCH_FILE).write_bytes(content)
    with pytest.raises(InputError, match=f"{SKETCH_FILE} is missing or damaged"):
        Dataset(data).sketches()


def test_real_takes_match_only_where_the_files_are_equal(real_data):
    files = sorted((real_data / "wiar/volunteer_10").iterdir())
    found = find_matches(Sketches.of(sketch(csijax.read(file)) for file in files))
    assert [(files[m.first].name, files[m.second].name) for m in found] == [
        ("csi_a2_13.dat", "csi_a2_14.dat")
    ]


def test_the_copies_in_csi_har_are_those_that_differ_by_a_constant(real_data):
    files = get_layout("csi_har").list_files(real_data / "csi-har").files
    paths = [real_data / "csi-har" / file.path for file in files if "sitdown" in file.path]
    values = [amplitudes(csijax.read(path)) for path in paths]
    offset = [
        (i, j)
        for i, one in enumerate(values)
        for j, other in enumerate(values)
        if i < j and one.shape == other.shape and np.ptp(one - other) < 1
    ]
    assert len(offset) == 9
    assert pairs(values) == offset
