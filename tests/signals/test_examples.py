import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from csijax.captures import Capture
from csijax.signals.examples import Series, Whole, Windows
from csijax.signals.resampling import resample


def capture(values, times):
    return Capture(values[:, :, None, None], np.arange(values.shape[1]), times, "table")


@given(packets=st.integers(2, 40), extra=st.integers(0, 40), seed=st.integers(0, 9))
def test_resampling_up_equals_numpy_s_interpolation(packets, extra, seed):
    random = np.random.default_rng(seed)
    times, values = np.cumsum(random.uniform(0.1, 1, packets)), random.normal(size=packets)
    expected = np.interp(np.linspace(times[0], times[-1], packets + extra), times, values)
    np.testing.assert_allclose(resample(values, times, packets + extra), expected, atol=1e-5)


def test_resampling_down_keeps_slow_changes_and_damps_fast_ones():
    times = np.arange(1001) / 1000
    slow = np.sin(2 * np.pi * times)
    result = resample(slow + np.cos(2 * np.pi * 50 * times), times, 51)
    np.testing.assert_allclose(result[1:-1], slow[::20][1:-1], atol=0.05)


def test_windows_are_in_seconds_whatever_the_rate_and_the_losses():
    lossy = np.delete(np.arange(301) / 100, np.s_[40:90])
    for times in (np.arange(91) / 30, lossy):
        windows = Windows(1.0, 0.5, rate=200.0, channels=1)([capture(times[:, None], times + 50)])
        expected = np.arange(5)[:, None] / 2 + np.arange(200) / 200
        np.testing.assert_allclose(windows[..., 0], expected, atol=1e-5)


def test_a_short_recording_still_gives_one_window():
    windows = Windows(2.0, rate=2.0, channels=1)(
        [capture(np.array([[1.0], [2]]), np.array([0, 0.5]))]
    )
    assert windows[..., 0].tolist() == [[1, 2, 2, 2]]


def test_streams_are_taken_evenly_from_all_receivers():
    receivers = [
        capture(np.tile(start + np.arange(6.0), (4, 1)), np.arange(4.0)) for start in (0, 6)
    ]
    assert Series(count=4, length=7)(receivers)[:, 0, 0].tolist() == [1, 4, 7, 10]
    assert Whole(length=7, channels=12)(receivers)[0, 0].tolist() == list(range(12))


def test_series_of_one_antenna_are_those_that_vary_most_and_a_velocity_profile_stays_whole():
    values = np.tile(np.arange(24.0).reshape(6, 2, 2), (4, 1, 1, 1))
    values[2, :, 1, 0] += 5
    values[2, 0, 0, 0] = 31000  # One junk subcarrier decides nothing.
    channel = Capture(values, np.arange(6), np.arange(4.0), "table")
    louder = Capture(9 * values, np.arange(6), np.arange(4.0), "table")
    series = Series(count=3, length=7, one_antenna=True)
    assert series([channel, louder])[:, 0, 0].tolist() == [6, 14, 22]
    profile = Capture(values, np.arange(6), np.arange(4.0), "mat", quantity="velocity")
    np.testing.assert_array_equal(series([profile]), Series(count=3, length=7)([profile]))
