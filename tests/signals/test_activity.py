import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csijax import Capture, InputError, read
from csijax.captures import parse
from csijax.captures.packets import take
from csijax.datasets.simulator import simulate_session
from csijax.datasets.simulator.body import ACTIVITIES
from csijax.signals.activity import MARGIN, PAUSE, Movement, Segmenter, find_movements, trim
from csijax.signals.detection.context import as_recording, without_strays
from csijax.signals.detection.packet_levels import PacketLevels


@pytest.fixture(scope="module")
def session():
    log, spans = simulate_session(list(ACTIVITIES), pause=5)
    return parse(log), spans


def room(seconds, moving=(), rate=50, noise=0.5, seed=0):
    """A fixed path, and one whose length changes by 4 wavelengths a second when it moves."""
    rng, times = np.random.default_rng(seed), np.arange(int(seconds * rate)) / rate
    turns = sum((4 * np.clip(times - a, 0, b - a) for a, b in moving), np.zeros_like(times))
    csi = 20 + 4 * np.exp(2j * np.pi * (turns[:, None] + np.arange(52) / 80))
    csi = csi + noise * (rng.normal(size=csi.shape) + 1j * rng.normal(size=csi.shape))
    return Capture(csi[..., None, None].astype(np.complex64), np.arange(52), times, "array")


def times_of(movements):
    return [(movement.start, movement.end) for movement in movements]


def test_each_simulated_activity_is_found_on_time(session):
    capture, spans = session
    movements = find_movements([capture])
    np.testing.assert_allclose(times_of(movements), times_of(spans), atol=0.7)
    assert all(PAUSE < movement.found - movement.end < PAUSE + 1 for movement in movements)


@pytest.mark.parametrize("rate", [20, 100, 1000])
def test_the_rate_makes_no_difference(rate):
    found = find_movements([room(14, [(3, 5), (9, 11)], rate)])
    np.testing.assert_allclose(times_of(found), [(3, 5), (9, 11)], atol=0.5)


def test_a_breathing_person_is_no_movement():
    assert find_movements([parse(simulate_session([], pause=60)[0])]) == []


@pytest.mark.parametrize("noise", [0, 0.5, 5])
def test_noise_gain_steps_stray_packets_and_gaps_are_no_movement(noise):
    still, rng = room(120, noise=noise), np.random.default_rng(1)
    csi = still.csi * np.repeat(rng.uniform(0.5, 2, 600), 10)[:, None, None, None]
    csi[::97] *= rng.uniform(0, 3, csi[::97].shape)
    csi[500] = 0
    csi[3000:] = csi[3000:, ::-1]  # somebody moved a chair during the gap
    times = still.times + 30 * (np.arange(len(csi)) >= 3000)
    assert find_movements([dataclasses.replace(still, csi=csi, timestamps=times)]) == []


@pytest.mark.parametrize(("decibels", "count"), [(6, 0), (20, 1)])
def test_change_that_does_not_last_must_stand_far_out(decibels, count):
    """As when a new posture raises the noise, or a limb is too fast for the packet rate."""
    still, rng = room(30, noise=0.1), np.random.default_rng(1)
    sizes = 0.1 * 10 ** (decibels / 20 * (abs(still.times - 25) < 2)) * rng.normal(size=1500)
    ripple = sizes[:, None] * np.linspace(-1, 1, 52)
    csi = still.csi * (1 + 0.2 * ripple[..., None, None])
    assert len(find_movements([dataclasses.replace(still, csi=csi)])) == count


def test_lasting_motion_comes_in_pieces():
    found = times_of(find_movements([room(20, [(0, 20)])], longest=8))
    np.testing.assert_allclose(found, [(0.4, 8.4), (8.5, 16.5), (16.6, 19.5)], atol=0.4)


def with_transmit_states(capture):
    """A router that sends each packet with one of two patterns, neither of them the commoner."""
    patterns = 1 + 0.4 * np.exp(2j * np.pi * (np.array([[0.1], [0.5]]) + np.arange(52) / 52))
    states = np.random.default_rng(0).integers(2, size=len(capture.csi))
    csi = capture.csi * patterns[states, :, None, None].astype(np.complex64)
    return dataclasses.replace(capture, csi=csi)


@pytest.mark.parametrize("moving", [[], [(3, 5), (20, 24)]])
def test_a_router_s_transmit_states_neither_hide_nor_make_a_movement(moving):
    found = times_of(find_movements([with_transmit_states(room(30, moving))]))
    np.testing.assert_allclose(found, moving, atol=0.6)


@settings(max_examples=12)
@given(st.lists(st.integers(1, 699), max_size=40, unique=True), st.booleans())
def test_how_the_packets_are_divided_makes_no_difference(cuts, has_states):
    capture, levels, segmenter = room(14, [(3, 5), (9, 13)]), PacketLevels(), Segmenter()
    capture = with_transmit_states(capture) if has_states else capture
    found = []
    for part in np.split(np.arange(700), sorted(cuts)):
        found += segmenter.push(levels.push(take(capture, part)))
    assert times_of(found + segmenter.close(levels.now)) == times_of(find_movements([capture]))


def test_a_movement_that_any_receiver_sees_counts_once():
    found = find_movements([room(16, [(2, 4)]), room(16, [(3, 5), (11, 13)], seed=1)])
    np.testing.assert_allclose(times_of(found), [(2, 5), (11, 13)], atol=0.5)


def test_trim_keeps_the_strongest_movement_of_every_receiver():
    for cut in trim([room(16, [(2, 3), (8, 12)]), room(16)]):
        np.testing.assert_allclose(cut.timestamps[[0, -1]], [8 - MARGIN, 12 + MARGIN], atol=0.4)
    still = room(5)
    assert trim([still]) == [still]


def numbered(times):
    """Each packet holds its own time."""
    return Capture(times[:, None, None, None], np.zeros(1), times, "array")


def test_a_movement_is_padded_with_its_own_stillness_only():
    padded = as_recording(numbered(np.arange(0, 60, 0.02)), Movement(20, 23, 25.4, 1), 20, since=17)
    sources = padded.csi.ravel()
    assert padded.times[-1] == pytest.approx(20, abs=0.1)
    assert (sources.min(), sources.max()) == pytest.approx((17.5, 24.5), abs=0.03)
    moving = padded.times[(sources >= 20) & (sources <= 23)]
    assert moving[[0, -1]] == pytest.approx([8.5, 11.5], abs=0.05)
    assert np.abs(np.diff(sources)).max() < 0.021


def test_a_gap_is_no_stillness():
    times = np.r_[np.arange(0, 12, 0.02), np.arange(19.5, 30, 0.02)]
    padded = as_recording(numbered(times), Movement(20, 23, 25.4, 1), 20, since=-np.inf)
    assert np.diff(padded.times).max() < 0.31


def test_only_packets_with_overwritten_values_are_strays():
    capture = room(4, [(1, 3)])
    capture.csi[50:100] *= 10  # a step of the gain
    capture.csi[::7, -1] = capture.csi[20, 30:33] = 30_000
    np.testing.assert_array_equal(without_strays(capture).times, np.delete(capture.times, 20))


def test_what_cannot_show_motion_is_refused():
    capture = room(2)
    with pytest.raises(InputError, match="velocity profile"):
        find_movements([dataclasses.replace(capture, quantity="velocity")])
    with pytest.raises(InputError, match="all its subcarriers"):
        find_movements([dataclasses.replace(capture, csi=capture.csi[:, :1])])


def test_real_recordings_of_lying_down_hold_one_movement(real_data):
    paths = sorted(real_data.glob("uabc/LD/s2/*.txt"))[:5]
    found = [find_movements([read(path)]) for path in paths]
    assert list(map(len, found)) == [1] * 5
    assert all(2 < own.end - own.start < 12 for (own,) in found)
