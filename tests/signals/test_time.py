"""Gaps and long recordings, for every view of a recording."""

import dataclasses

import numpy as np
import pytest

from csijax.captures import Capture
from csijax.reporting.amplitudes import even_amplitudes
from csijax.signals import features
from csijax.signals.activity import trim
from csijax.signals.examples import Series, Whole, Windows
from csijax.signals.features import Motion
from csijax.signals.gabor import Gabor, _phases
from csijax.signals.preprocessing import preprocess
from csijax.signals.resampling import Packets
from csijax.signals.spectrograms import Spectrograms


def waving(seconds, hertz, rate=100, envelope=np.ones_like):
    times = np.arange(round(seconds * rate)) / rate
    wave = envelope(times) * np.sin(2 * np.pi * hertz * times)
    csi = 1 + 0.1 * wave[:, None] * [1, -1, 0.5, -0.5]
    return Capture(np.float32(csi)[..., None, None], np.arange(4), times, "array")


def with_gaps(capture):
    """With stale packets before it, a pause in its middle and zeros after it."""
    csi, times = capture.csi, capture.times.copy()
    times[len(times) // 2 :] += 30
    return dataclasses.replace(
        capture,
        csi=np.concatenate([2 * csi[7:10], csi, 0 * csi[:20]]),
        timestamps=np.r_[-9, -8, -4.5, times, times[-1] + np.arange(1, 21) / 100],
    )


def users_own(captures):
    return np.stack([captures[0].times, captures[0].csi[:, 0, 0, 0]], axis=1)[None]


@pytest.mark.parametrize(
    "examples", [Motion(), Series(), Whole(), Windows(), Gabor(), Spectrograms(), users_own]
)
def test_every_recipe_is_blind_to_gaps(examples):
    clean = waving(2, 3)
    found = preprocess(examples, [with_gaps(clean), clean])
    np.testing.assert_allclose(found, preprocess(examples, [clean, clean]), atol=1e-4)


def test_trimming_is_blind_to_gaps():
    clean = waving(12, 3, envelope=lambda times: abs(times - 6) < 1)
    noise = np.random.default_rng(0).normal(0, 0.003, (1200, 32, 1, 1))
    csi = np.float32(clean.csi.repeat(8, axis=1) + noise)
    clean = dataclasses.replace(clean, csi=csi, subcarriers=np.arange(32))
    (expected,), (found,) = trim([clean]), trim([with_gaps(clean)])
    assert abs(len(found.csi) - len(expected.csi)) <= 1 and len(expected.csi) < 500


def test_a_receiver_that_missed_part_of_the_recording_does_not_end_in_stillness():
    example = preprocess(Whole(200, 8), [waving(4, 3), waving(2, 3)])[0]
    assert example[-50:].std(axis=0).min() > 0.02


def test_motion_keeps_its_frequency_and_its_time_in_a_long_recording():
    long = waving(600, 21, envelope=lambda times: times > 450)
    bands = Motion(lags=False, centering=0)([long])[0, :, :11]
    assert set(features._FREQUENCIES[bands[49:].argmax(axis=1)]) == {21}
    short = Motion(lags=False, centering=0)([waving(2, 21)])[0, 32, :11]
    np.testing.assert_allclose(bands[49:].max(axis=1), short.max(), atol=0.05)
    assert bands[:46].max() < short.max() - 8


def test_spectrograms_of_a_long_recording_miss_no_motion_between_their_frames():
    between = waving(620, 21, envelope=lambda times: abs(times % 20 - 10) < 5)
    spectra = Spectrograms(bins=32, channels=4)([between])[0, :, :32]
    assert set(spectra.argmax(axis=1) + 1) == {21} and spectra.max(axis=1).min() > 0.8


def test_fast_motion_leaves_no_slow_pattern_in_the_images_of_a_long_recording():
    long = waving(600, 21)
    assert Whole(channels=4)([long])[0, 1:-1].std(axis=0).max() < 0.002
    assert even_amplitudes(long, 4096)[20:-20].std(axis=0).max() < 0.001
    # Across antennas, as a phase that is common to them is the radio's.
    turning = np.exp(3j * (long.csi - 1)).astype(np.complex64).swapaxes(1, 2)
    packets = Packets.of(dataclasses.replace(long, csi=turning, subcarriers=np.arange(1)))
    assert _phases(packets, 128)[1:-1].std(axis=0).max() < 0.01
