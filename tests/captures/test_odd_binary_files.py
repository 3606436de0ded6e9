"""Files in the shapes that people have published, against the values they were made from."""

import numpy as np
import pytest

from csijax.captures import read

PILOTS = {20: [7, 21], 80: [11, 39, 75, 103]}


def channel(subcarriers):
    t, k = np.arange(40)[:, None], subcarriers
    return (20 + (k + t) % 7) + 1j * (-10 + (2 * k + t) % 5)


@pytest.mark.parametrize(
    ("name", "tones", "pilots", "gains"),
    [
        ("03_nexmon_export.csv", np.r_[-28:0, 1:28], PILOTS[20], [20]),
        ("04_pi_20mhz_junk.pcap", np.r_[-28:0, 1:28], PILOTS[20], [20]),
        ("08_feitcsi.csi", np.r_[-28:0, 1:29], [], [1, 2]),
        ("09_picoscenes_ax200.csi", np.r_[-28:0, 1:29], [], [1, 2]),
        ("10_nexus5_short_header.pcap", np.r_[-122:-1, 2:123], PILOTS[80], [10]),
    ],
)
def test_made_up_files(real_data, name, tones, pilots, gains):
    capture = read(real_data / "odd-files" / name)
    tones = tones[~np.isin(abs(tones), pilots)]
    np.testing.assert_array_equal(capture.subcarriers, tones)
    np.testing.assert_array_equal(capture.csi, (channel(tones)[..., None] * gains)[..., None])
    np.testing.assert_allclose(capture.times, np.arange(40) / 100, atol=1e-6)


def test_intel_ports_a_and_c(real_data):
    capture = read(real_data / "odd-files/19_intel_ports_a_c.dat")
    assert capture.csi.shape == (4, 30, 2, 1)
    assert (capture.csi[..., 0] == [10, 50]).all()


def test_a_real_feitcsi_capture(real_data):
    capture = read(real_data / "odd-files/real/feit_ht20.csi")
    assert capture.csi.shape == (48, 56, 2, 1)
    assert capture.csi[0, :3, 0, 0].tolist() == [99 - 70j, 130 - 18j, 135 + 44j]
    assert 47 / capture.times[-1] == pytest.approx(20, rel=0.01)


def test_a_real_picoscenes_capture(real_data):
    path = real_data / "odd-files/real/pico_ax200.csi"
    capture = read(path)
    # 286 frames have this shape, but five of those come from another sender, 35 dB weaker.
    assert capture.csi.shape == (281, 56, 2, 1)
    assert capture.dropped == {"other transmitter": 12}
    mixed = read(path, transmitter="any")
    assert mixed.csi.shape == (286, 56, 2, 1)
    # Their channel is another one, and would pass for motion.
    amplitudes = [abs(c.csi) / abs(c.csi).mean((1, 2, 3), keepdims=True) for c in (capture, mixed)]
    assert amplitudes[1].var(axis=0).mean() > 5 * amplitudes[0].var(axis=0).mean()
    assert capture.csi[0, :3, 0, 0].tolist() == [-112 + 39j, -119 - 22j, -96 - 81j]
    assert capture.times[-1] == pytest.approx(1.2745, abs=1e-4)
