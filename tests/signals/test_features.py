import dataclasses

import numpy as np
import pytest

from csijax.captures import Capture
from csijax.signals import features
from csijax.signals.features import Motion

SUBCARRIERS = np.arange(-15, 15)


def moving(times, doppler=5.0, seed=0):
    """A room with a weak reflection that moves in the middle third, through a noisy radio."""
    room, body = np.random.default_rng(1).normal(size=(2, 1, 3, 2)) @ [1, 1j]
    delay = np.exp(0.2j * SUBCARRIERS)[:, None]
    turns = doppler * np.clip(times, 1, 2)[:, None, None]
    csi = room + 0.2 * body * delay * np.exp(2j * np.pi * turns)
    gain, phase = np.random.default_rng(seed).uniform(-1, 1, (2, len(times), 1, 1))
    csi = csi * np.exp(gain + 3j * phase)
    return Capture(csi[..., None].astype(np.complex64), SUBCARRIERS, times, "intel5300")


def doppler_bands(capture):
    """The log power of the amplitudes and the direction, by frequency, in the middle frame."""
    middle = Motion(lags=False, centering=0)([capture])[0, 32].reshape(3, -1)
    return middle[0], middle[2]


def test_the_same_motion_looks_the_same_at_another_rate_and_with_lost_packets():
    lossy = np.arange(301)[np.random.default_rng(0).random(301) > 0.05] / 100
    bands = [doppler_bands(moving(times))[0] for times in (np.arange(151) / 50, lossy)]
    assert [features._FREQUENCIES[band.argmax()] for band in bands] == [5, 5]
    assert bands[0].max() == pytest.approx(bands[1].max(), abs=0.2)


def test_approach_differs_from_retreat():
    times = np.arange(151) / 50
    at_5_hz = list(features._FREQUENCIES).index(5)
    approach, retreat = (doppler_bands(moving(times, speed))[1][at_5_hz] for speed in (5, -5))
    assert approach > 1 and retreat < -1


def test_the_radio_s_gain_and_phase_errors_change_nothing():
    one, other = (Motion(direction=False)([moving(np.arange(151) / 50, seed=s)]) for s in (0, 1))
    np.testing.assert_allclose(np.exp(one), np.exp(other), atol=1e-4)


def test_a_receiver_without_phase_gives_the_same_shape_and_no_direction():
    capture = moving(np.arange(151) / 50)
    amplitudes = dataclasses.replace(capture, csi=np.abs(capture.csi))
    both = Motion(centering=0)([capture, amplitudes])
    assert both.shape == (1, 64, 2 * 49)
    assert not both[..., -11:].any()
    np.testing.assert_allclose(np.exp(both[..., :19]), np.exp(both[..., 49:68]), atol=1e-5)


@pytest.mark.parametrize("times", [[0, 0.01], [0, 0, 0, 1e-6, 9], np.arange(150) / 50])
@pytest.mark.parametrize("level", [0, 1e-20, 1e20])
def test_odd_recordings_give_finite_features(times, level):
    csi = np.full((len(times), 1, 1, 1), level, np.complex64)
    capture = Capture(csi, np.zeros(1), np.array(times), "array")
    assert np.isfinite(Motion(roots=True, views=2)([capture])).all()


def test_recordings_of_many_lengths_share_a_compiled_function(monkeypatch):
    powers, programs = features._repeatable_powers, set()

    def spy(settings, *arrays):
        programs.add((settings, *map(np.shape, arrays)))
        return powers(settings, *arrays)

    monkeypatch.setattr(features, "_repeatable_powers", spy)
    for packets in range(100, 200, 9):
        Motion()([moving(np.arange(packets) / 50)])
    assert len(programs) == 1


def test_a_velocity_profile_keeps_its_direction_and_duration():
    def pooled(x, frames):
        profile = np.zeros((frames, 20, 20, 1), np.float32)
        profile[:, x, 9] = 1
        return Motion()([Capture(profile, np.arange(20), None, "bvp", "velocity", 10.0)])[0, 0]

    left, right, slow = pooled(5, 10), pooled(13, 10), pooled(13, 20)
    assert left[:-1].argmax() != right[:-1].argmax()
    assert slow - right == pytest.approx([0] * (len(slow) - 1) + [np.log(2)], abs=1e-5)


def test_further_views_leave_the_first_alone_and_see_the_motion_at_their_own_pace():
    capture = moving(np.arange(301) / 100, doppler=6.4)  # between the bands at 5 and 8 Hz
    one, five = (Motion(lags=False, centering=0, views=views)([capture]) for views in (1, 5))
    np.testing.assert_allclose(np.exp(five[0, :, :22]), np.exp(one[0, :, :22]), atol=1e-6)
    strongest = features._FREQUENCIES[five[:, 32, 11:22].argmax(axis=1)]
    assert strongest[[3, 4]].tolist() == [5, 8]
    # Each view of the complex channel has about the power of the whole.
    assert np.ptp(five[:, 32, 11:22].max(axis=1)) < 3


def test_roots_are_those_of_the_powers_over_their_mean():
    (example,) = Motion(centering=0, direction=False, roots=True)([moving(np.arange(151) / 50)])
    powers = np.exp(example[:, :38].astype(float))
    np.testing.assert_allclose(example[:, 38:], np.cbrt(powers / powers.mean())[:, 1::2], rtol=1e-4)


def test_views_of_a_velocity_profile_move_its_motion_and_keep_its_duration():
    profile = np.zeros((10, 20, 20, 1), np.float32)
    profile[:, 13, 9] = 1
    capture = Capture(profile, np.arange(20), None, "bvp", "velocity", 10.0)
    views = Motion(views=3)([capture])
    np.testing.assert_allclose(views[:1], Motion()([capture]), atol=1e-6)
    assert len(np.unique(views[:, 0, :-1].round(2), axis=0)) == 5 and np.ptp(views[..., -1]) == 0
