import dataclasses

import csiread
import numpy as np
import pytest
import scipy.io

from csijax.captures import Capture, parse, read
from csijax.captures.junk import DATA_TONES, occupied, without_junk
from csijax.captures.packets import take
from csijax.inference.expected_input import CaptureKind
from tests.captures import synthetic


def capture_of(csi, subcarriers=None, format="table"):
    subcarriers = np.arange(csi.shape[1]) if subcarriers is None else subcarriers
    return Capture(csi[:, :, None, None], subcarriers, np.arange(len(csi)) / 100, format)


def all_bins(real_data, name, bandwidth):
    """A Raspberry Pi's capture as csijax reads it, and with every bin, in FFT order."""
    path = real_data / f"captures/nexmon/{name}.pcap"
    peer = csiread.Nexmon(str(path), "43455c0", bandwidth, if_report=False)
    peer.read()
    return read(path), peer.csi.astype(np.complex64)


@pytest.mark.parametrize(("name", "bandwidth"), [("pi_20mhz", 20), ("example_43455c0", 80)])
@pytest.mark.parametrize("order", ["fft", "ascending", "numbered"])
@pytest.mark.parametrize("values", [np.asarray, np.abs])
def test_an_export_gives_what_the_pcap_gives(real_data, name, bandwidth, order, values):
    capture, bins = all_bins(real_data, name, bandwidth)
    bins = bins if order == "fft" else np.fft.fftshift(bins, axes=1)
    numbers = np.arange(bins.shape[1]) - (order == "numbered") * bins.shape[1] // 2
    export = capture_of(values(bins), numbers)
    np.testing.assert_array_equal(
        parse(synthetic.saved(np.save, values(bins))).csi, values(capture.csi)
    )
    for clean in (without_junk, occupied):
        np.testing.assert_array_equal(clean(export).subcarriers, clean(capture).subcarriers)
        np.testing.assert_array_equal(clean(export).csi, values(clean(capture).csi))
    kept = occupied(export)
    assert occupied(kept) is kept


@pytest.mark.parametrize("chip", ["4358", "4366c0"])
@pytest.mark.parametrize("shift", [0, 128])
def test_an_export_with_faint_nulls_gives_what_the_pcap_gives(real_data, chip, shift):
    capture = read(real_data / f"captures/nexmon/example_{chip}.pcap")
    bins = scipy.io.loadmat(real_data / f"captures/matlab/example_{chip}.mat")["csi_buff"]
    export = parse(synthetic.saved(np.save, abs(np.roll(bins, shift, axis=1))))
    np.testing.assert_array_equal(export.subcarriers, capture.subcarriers)
    np.testing.assert_array_equal(occupied(export).subcarriers, occupied(capture).subcarriers)
    np.testing.assert_allclose(export.csi[..., 0, 0], abs(bins[:, capture.subcarriers]), rtol=1e-6)


def test_exports_that_were_scaled_or_lack_their_nulls(real_data):
    capture, bins = all_bins(real_data, "pi_20mhz", 20)
    gains = np.random.default_rng(0).uniform(0.5, 2, (len(bins), 1))
    np.testing.assert_array_equal(
        without_junk(capture_of(bins * gains)).subcarriers, capture.subcarriers
    )
    assert without_junk(capture_of(abs(bins[:, DATA_TONES[64]]))).csi.shape[1] == 51


@pytest.mark.parametrize(
    ("name", "bandwidth", "status"), [("pi_20mhz", 20, 28), ("example_43455c0", 80, 2)]
)
def test_every_part_of_a_capture_keeps_the_same_subcarriers(real_data, name, bandwidth, status):
    _, bins = all_bins(real_data, name, bandwidth)
    tones = DATA_TONES[bins.shape[1]]
    stored = capture_of(bins[:, tones], tones, "nexmon")
    for first in range(0, len(bins) - 32, 16):
        part = without_junk(take(stored, slice(first, first + 32)))
        assert part.subcarriers.tolist() == [tone for tone in tones if tone != status]
        assert abs(part.csi).max() < 3000


def test_a_model_of_captures_with_junk_takes_captures_without(real_data):
    capture, bins = all_bins(real_data, "pi_20mhz", 20)
    stored = capture_of(bins[:, DATA_TONES[64]], DATA_TONES[64], "nexmon")
    for trained_on in (stored, capture_of(bins)):
        fitted = CaptureKind.of(trained_on).taken_from(capture)
        np.testing.assert_array_equal(fitted.csi, capture.csi)


@pytest.mark.parametrize("subcarriers", [DATA_TONES[64], np.arange(52), np.arange(64)], ids=len)
@pytest.mark.parametrize("strength", [5, 500])
def test_deep_fades_and_peaks_are_no_junk(subcarriers, strength):
    rng = np.random.default_rng(0)
    for _ in range(200):
        # Two equally strong paths cancel completely somewhere; the others make peaks.
        paths = np.r_[1, 1, rng.exponential(0.5, rng.integers(6))]
        turns = rng.uniform(0, 0.25, len(paths)) * subcarriers[:, None] + rng.random(len(paths))
        response = strength * np.exp(2j * np.pi * turns) @ paths
        noise = rng.normal(0, 0.5, (40, 2 * len(subcarriers))).view(complex)
        csi = np.round(response * np.exp(2j * np.pi * rng.random((40, 1))) + noise)
        for capture in (capture_of(csi, subcarriers), capture_of(abs(csi), subcarriers)):
            assert occupied(capture) is capture


@pytest.mark.parametrize("name", ["feit_ht20", "pico_ax200"])
def test_recipes_do_not_see_dead_pilots(real_data, name):
    kept = occupied(read(real_data / f"odd-files/real/{name}.csi"))
    assert sorted({*range(-28, 29)} - {*kept.subcarriers}) == [-21, -7, 0, 7, 21]
    assert occupied(kept) is kept


def test_empty_bands_and_frames_of_another_width_are_left_out():
    subcarriers = DATA_TONES[256]
    csi = np.tile(np.where(subcarriers >= 64, 100.0, 1.0), (10, 1))
    csi[3] = 100
    capture = dataclasses.replace(capture_of(csi, subcarriers), timestamps=np.arange(10.0))
    kept = occupied(capture)
    np.testing.assert_array_equal(kept.subcarriers, subcarriers[subcarriers >= 64])
    assert kept.times.tolist() == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    assert len(occupied(dataclasses.replace(capture, timestamps=None)).csi) == 9
    assert not len(occupied(take(capture, slice(3, 4)), like=capture).csi)


@pytest.mark.parametrize(("chip", "megahertz"), [("4366c0", 20), ("43455c0", 40), ("4358", 80)])
def test_real_wide_captures_keep_the_width_of_their_frames(real_data, chip, megahertz):
    kept = occupied(read(real_data / f"captures/nexmon/example_{chip}.pcap"))
    assert np.ptp(kept.subcarriers) * 0.3125 == pytest.approx(megahertz, rel=0.15)
