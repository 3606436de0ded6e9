import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax import Capture, InputError
from csijax.captures.packets import take
from csijax.captures.timing import Span, continuous, cut


def capture(times=None, packets=None, rate=None):
    count = packets or len(times)
    csi = np.arange(1, count + 1, dtype=np.float32).reshape(-1, 1, 1, 1) * np.ones((3, 1, 1))
    times = None if times is None else np.asarray(times, float)
    return Capture(csi, np.arange(3), times, "array", rate=rate, labels=np.arange(count))


EVEN = 100 + np.arange(400) / 100
BURSTS = (np.arange(40)[:, None] * 0.1024 + np.arange(8) * 1e-4).ravel()


@pytest.mark.parametrize("times", [EVEN, BURSTS, np.arange(30.0), [0, 9], np.delete(EVEN, [5, 6])])
def test_a_clean_capture_is_returned_itself(times):
    clean = capture(times)
    assert continuous(clean) is clean


@pytest.mark.parametrize(
    ("before", "after"),
    [([95.5], []), ([0, 0.01, 0.02], []), ([90, 93, 96], [104.4, 900]), ([], [105, 105.2, 105.4])],
)
def test_stray_packets_at_either_end_are_left_out(before, after):
    repaired = continuous(capture(np.r_[before, EVEN, after]))
    np.testing.assert_array_equal(repaired.timestamps, EVEN)
    np.testing.assert_array_equal(repaired.labels, len(before) + np.arange(400))


@pytest.mark.parametrize("pause", [0.3, 2, 3000])
@pytest.mark.parametrize("places", [[200], [50], [130, 260]])
def test_the_length_of_a_pause_changes_nothing(pause, places):
    paused = capture(EVEN + pause * np.searchsorted(places, np.arange(400), "right"))
    np.testing.assert_allclose(continuous(paused).timestamps, EVEN, rtol=0, atol=1e-9)


def test_all_zero_packets_are_lost_even_without_timestamps():
    holed = capture(packets=600, rate=100.0)
    holed.csi[np.r_[:7, 50, 200:300, 500:600]] = 0
    repaired = continuous(holed)
    np.testing.assert_array_equal(repaired.labels, np.r_[7:50, 51:200, 300:500])
    np.testing.assert_allclose(repaired.timestamps, np.r_[7:50, 51:400] / 100)
    profile = dataclasses.replace(holed, quantity="velocity")
    assert continuous(profile) is profile
    with pytest.raises(InputError, match="values are 0"):
        continuous(take(holed, slice(7)))


@pytest.mark.parametrize(
    "times",
    [
        np.r_[EVEN[:40], EVEN[-40:]],
        (np.arange(9)[:, None] + np.arange(20) / 100).ravel(),
        np.r_[EVEN[:110], (110 + np.arange(50)[:, None] + np.arange(5) / 100).ravel()],
    ],
)
def test_a_recording_that_is_mostly_gap_is_refused(times):
    with pytest.raises(InputError, match="mostly gap"):
        continuous(capture(times))


@given(seed=st.integers(0, 10**6), packets=st.integers(2, 300), share=st.floats(0, 0.1))
def test_a_repair_keeps_the_order_and_needs_no_second(seed, packets, share):
    random = np.random.default_rng(seed)
    steps = random.exponential(np.where(random.random(packets) < share, 2, 0.04))
    damaged = capture(1.7e9 + steps.cumsum())
    damaged.csi[random.random(packets) < share] = 0
    try:
        repaired = continuous(damaged)
    except InputError:
        return
    assert continuous(repaired) is repaired
    assert repaired.csi.all() and (np.diff(repaired.labels) > 0).all()
    steps = np.diff(repaired.timestamps)
    assert 0 <= steps.min() <= steps.max() <= max(0.25, 10 * np.median(steps)) + 1e-4


def test_a_segment_keeps_the_labels_of_its_packets():
    segment = cut(capture(packets=50, rate=10.0), Span(1, 2))
    assert segment.labels.tolist() == list(range(10, 20)) and segment.timestamps is None
