import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from csijax.signals import channel, filters, motion

INTEL = np.r_[-28:-1:2, -1:28:2, 28].astype(np.float32)
WITH_A_GAP = np.r_[-26:-11, -9:0, 2:8].astype(np.float32)


def normal(*shape, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imaginary).astype(np.complex64)


def impaired(csi, subcarriers, seed):
    """As a radio reports it: with each packet's own gain, phase and delay."""
    gain, phase, slope = np.random.default_rng(seed).uniform(-1, 1, (3, len(csi), 1, 1))
    return csi * np.exp(gain + 1j * (np.pi * phase + 0.4 * slope * subcarriers[:, None]))


@given(seed=st.integers(0, 999), subcarriers=st.sampled_from([INTEL, WITH_A_GAP]))
def test_normalising_and_sanitising_recover_a_still_channel(seed, subcarriers):
    still = np.repeat(normal(1, 30, 3, seed=seed), 20, axis=0)
    cleaned = channel.normalize_gain(impaired(still, subcarriers, seed))
    cleaned = channel.sanitize_phase(cleaned, subcarriers)
    np.testing.assert_allclose(np.abs(cleaned), np.abs(still) / np.abs(still).mean(), atol=1e-4)
    np.testing.assert_allclose(channel.remove_static(cleaned), 0, atol=1e-3)


def test_sanitising_keeps_the_ratio_between_antennas_which_needs_no_sanitising():
    csi = normal(20, 30, 3)
    received = impaired(csi, INTEL, 0)
    for signal in (received, channel.sanitize_phase(received, INTEL)):
        np.testing.assert_allclose(
            channel.csi_ratio(signal, 1), csi[..., ::2] / csi[..., 1:2], 1e-3
        )


def test_packets_of_zeros_stay_finite():
    zeros = np.zeros((20, 30, 3), np.complex64)
    assert not np.any(channel.sanitize_phase(channel.normalize_gain(zeros), INTEL))
    assert not np.any(channel.csi_ratio(zeros))


def test_smooth_components_equal_scipy_s_cosine_transform():
    csi = normal(5, 30, 2)
    expected = scipy.fft.dct(csi, axis=1, norm="ortho")[:, :6]
    np.testing.assert_allclose(channel.smooth_components(csi, 6), expected, atol=1e-5)


def test_hampel_replaces_a_spike_and_keeps_a_step():
    step = np.repeat([0.0, 5.0], 20) + np.arange(40) / 100
    spiked = step + 9 * (np.arange(40) == 10)
    expected = np.where(spiked != step, scipy.ndimage.median_filter(spiked, 7), step)
    np.testing.assert_allclose(filters.hampel(spiked), expected, atol=1e-6)


def test_low_pass_equals_scipy_away_from_the_ends():
    signal = normal(400, 2)
    expected = scipy.signal.sosfiltfilt(scipy.signal.butter(4, 10, fs=100, output="sos"), signal, 0)
    np.testing.assert_allclose(
        filters.low_pass(signal, 100, 10)[60:-60], expected[60:-60], atol=1e-4
    )
    np.testing.assert_allclose(filters.low_pass(signal.real, 100, 50), signal.real, atol=1e-5)


def test_principal_components_equal_scikit_learn_up_to_sign():
    signal = normal(100, 6).real * np.arange(1, 7) + 3
    ours = motion.principal_components(signal, 3)
    np.testing.assert_allclose(np.abs(ours), np.abs(PCA(3).fit_transform(signal)), atol=1e-3)


@pytest.mark.parametrize("rate", [30, 200])
def test_doppler_shows_a_reflector_s_power_at_its_signed_frequency(rate):
    reflection = 2 * np.exp(2j * np.pi * 5 * np.arange(4 * rate) / rate)[:, None]
    power = motion.doppler_spectrum(reflection, rate, np.array([-5.0, 1, 5]))
    np.testing.assert_allclose(power, np.tile([0, 0, 4], (4 * rate, 1)), atol=1e-3)


def test_motion_energy_is_the_distance_between_neighbouring_means():
    signal = normal(30, 4) + 10
    energy = motion.motion_energy(signal, np.array([1, 5]))
    for column, lag in enumerate((1, 5)):
        change = signal[12 : 12 + lag].mean(axis=0) - signal[12 - lag : 12].mean(axis=0)
        assert float(energy[12, column]) == pytest.approx(np.sum(np.abs(change) ** 2), rel=1e-4)


def test_the_fast_angle_equals_numpy_s():
    values = np.r_[normal(1000) * np.logspace(-15, 15, 1000), 0, 1, -1, 1j, -1j, -1 - 1j]
    np.testing.assert_allclose(channel._angle(values), np.angle(values), atol=1e-6)


@pytest.mark.parametrize("rank", [2, 6])
def test_a_projection_equals_scikit_learn_s_reconstruction(rank):
    signal = normal(200, rank).real @ normal(rank, 6, seed=1).real + 3
    pca = PCA(4).fit(signal)
    expected = pca.inverse_transform(pca.transform(signal)) - pca.mean_
    found = motion.project(signal, motion.principal_components(signal, 4))
    np.testing.assert_allclose(found, expected, atol=2e-3)
