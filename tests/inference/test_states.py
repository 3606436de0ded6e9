import dataclasses
import itertools
import math
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csijax
from csijax.captures.packets import take
from csijax.inference.predictor import Prediction
from csijax.inference.states import states_in

RATE = 50


class Scripted:
    """A predictor of 2 s windows that reads the label off the values: 1, 2, or 3 for unknown."""

    classes = ("empty", "occupied")
    expected = types.SimpleNamespace(trimmed=False, window=2.0)

    def label(self, captures):
        (value,) = np.unique(captures[0].csi)  # so a window that straddles two fails
        shares = np.array([[0.8, 0.2], [0.1, 0.9], [0.5, 0.5]][int(value) - 1])
        return Prediction([*self.classes, "unknown"][int(value) - 1], 0, shares, shares)


def scripted(script):
    """A window for each digit. In `-` no packet comes, and in `.` only the first fifth."""
    counts = [{"-": 0, ".": 20}.get(sign, 2 * RATE) for sign in script]
    times = np.concatenate([2 * i + np.arange(count) / RATE for i, count in enumerate(counts)])
    values = np.repeat([int(sign) if sign.isdigit() else 1 for sign in script], counts)
    return csijax.Capture(
        values.astype(np.float32).reshape(-1, 1, 1, 1), np.arange(1), times, "npz"
    )


def finished(parts):
    return [state for state in states_in(Scripted(), parts) if state.end < math.inf]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("11112111122222", [(0, 18, "empty", (8 * 0.8 + 0.1) / 9), (18, 27.98, "occupied", 0.9)]),
        ("111--1.222.", [(0, 6, "empty", 0.8), (10, 12, "empty", 0.8), (14, 20, "occupied", 0.9)]),
        ("2223333.", [(0, 6, "occupied", 0.9), (6, 14, "unknown", 0)]),
        (".", []),
    ],
)
def test_outliers_are_smoothed_away_and_gaps_have_no_state(script, expected):
    states = [(s.start, s.end, s.label, s.confidence) for s in finished([[scripted(script)]])]
    assert states == [pytest.approx(state) for state in expected]


@given(st.text("1122-.3", max_size=12), st.sets(st.integers(1, 1300), max_size=30))
def test_the_states_do_not_depend_on_how_the_packets_arrive(script, cuts):
    whole = scripted("1" + script)
    edges = sorted({0, len(whole.csi), *(cut for cut in cuts if cut < len(whole.csi))})
    parts = [[take(whole, slice(*pair))] for pair in itertools.pairwise(edges)]
    assert finished(parts) == finished([[whole]])


def test_a_new_state_is_announced_three_windows_after_it_begins():
    whole = scripted("111112222222222")
    seconds = iter([take(whole, slice(i, i + RATE))] for i in range(0, len(whole.csi), RATE))
    begun = next(state for state in states_in(Scripted(), seconds) if state.label == "occupied")
    assert (begun.start, begun.end, begun.found) == (10, math.inf, 16)
    assert next(seconds)[0].timestamps[0] == 17


def test_a_model_of_trimmed_recordings_is_refused(tiny_run, tiny_captures):
    model = csijax.load_model(tiny_run)
    trimmed = model.with_provenance(input=dataclasses.replace(model.provenance.input, trimmed=True))
    with pytest.raises(csijax.InputError, match="without `trim=True`"):
        csijax.find_events(csijax.Predictor(trimmed), tiny_captures / "none.dat", window=True)
