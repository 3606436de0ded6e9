"""The text and array files of the set `odd-files`, each against the values it was made from."""

import numpy as np
import pytest

from csijax.captures import read
from csijax.errors import InputError

LEGACY, HT20, HT40 = np.r_[-26:0, 1:27], np.r_[-28:0, 1:29], np.r_[-58:-1, 2:59]


def channel(tones, packets=40):
    t = np.arange(packets)[:, None]
    return 20 + (tones + t) % 7 + 1j * (-10 + (2 * tones + t) % 5)


@pytest.fixture
def folder(real_data):
    return real_data / "odd-files"


@pytest.mark.parametrize(
    ("name", "tones"),
    [
        ("01_list_in_round_brackets.csv", LEGACY),
        ("01_list_without_brackets.csv", LEGACY),
        ("05_console_test.csv", LEGACY),
        ("06_pairs_ascending.npz", HT20),
        ("06_pairs_fft_order.npz", HT20),
        ("06_pairs_in_columns.csv", LEGACY),
        ("07_hex_pairs.jsonl", LEGACY),
        ("18_esp32_40mhz_ht_only.csv", HT40),
    ],
)
def test_raw_pairs(folder, name, tones):
    capture = read(folder / name)
    np.testing.assert_array_equal(capture.subcarriers, tones)
    np.testing.assert_array_equal(capture.csi, channel(tones)[..., None, None])
    np.testing.assert_allclose(capture.times, np.arange(40) / 100, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("07_amplitudes.jsonl", abs(channel(np.arange(56)))),
        ("11_v73.mat", abs(channel(np.arange(30)))),
        ("12_c5_weak_12bit.csv", channel(np.arange(26))),
        ("13_zero_tail.csv", abs(channel(np.arange(30), 16))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values(folder, name, expected):
    capture = read(folder / name)
    np.testing.assert_allclose(capture.csi, expected[..., None, None], atol=1e-3)
    assert capture.dropped == ({"all zero": 24} if "zero" in name else {})


@pytest.mark.parametrize(
    ("name", "has_time"),
    [
        ("14_plain.csv", False),
        ("14_label_last.csv", False),
        ("14_person_time_first.csv", True),
        ("14_index_rssi_time.csv", True),
        ("15_transposed.csv", False),
        ("17_datetime64.npz", True),
    ],
)
def test_other_columns_change_nothing(folder, name, has_time):
    capture = read(folder / name)
    expected = np.loadtxt(folder / "14_plain.csv", delimiter=",")
    np.testing.assert_allclose(capture.csi, expected[..., None, None], atol=1e-3)
    np.testing.assert_array_equal(capture.subcarriers, np.arange(52))
    assert (capture.timestamps is not None) == has_time
    if has_time:
        np.testing.assert_allclose(capture.times, np.arange(200) / 100, atol=1e-6)


def test_amplitudes_with_phases(folder):
    capture = read(folder / "02_time_amplitudes_phases.csv")
    table = np.loadtxt(folder / "02_time_amplitudes_phases.csv", delimiter=",")
    expected = (table[:, 1:91] * np.exp(1j * table[:, 91:])).reshape(200, 3, 30)
    np.testing.assert_allclose(capture.csi[..., 0], expected.transpose(0, 2, 1), atol=1e-4)
    np.testing.assert_array_equal(capture.timestamps, table[:, 0])


def test_a_nexmon_export_equals_the_pcap_of_its_packets(folder):
    export, pcap = read(folder / "03_nexmon_export.csv"), read(folder / "04_pi_20mhz_junk.pcap")
    np.testing.assert_array_equal(export.subcarriers, pcap.subcarriers)
    np.testing.assert_array_equal(export.csi[..., 0, 0], 20 * channel(pcap.subcarriers))


def test_an_unclear_unit_is_asked_for(folder):
    with pytest.raises(InputError, match="`time_unit='us'` for 4000 Hz"):
        read(folder / "16_4khz_microseconds.csv")
    assert read(folder / "16_4khz_microseconds.csv", time_unit="us").times[4] == 0.001


def test_the_second_node(folder):
    capture = read(folder / "07_hex_pairs.jsonl", node=2)
    assert (len(capture.csi), capture.dropped) == (20, {"other node": 40})
    np.testing.assert_array_equal(capture.csi[..., 0, 0], -channel(LEGACY)[1::2])


@pytest.mark.parametrize(
    ("name", "column", "label"),
    [
        ("01_list_in_round_brackets.csv", "Label", "walk"),
        ("01_list_without_brackets.csv", -3, "walk"),
        ("05_console_test.csv", "taget", "unknown"),
        ("14_label_last.csv", -1, "2"),
        ("14_person_time_first.csv", 0, "3"),
    ],
)
def test_labels(folder, name, column, label):
    capture = read(folder / name, label_column=column)
    np.testing.assert_array_equal(capture.csi, read(folder / name).csi)
    assert capture.labels.tolist() == [label] * len(capture.csi)


def test_ragged_real_files_all_have_one_shape(real_data):
    paths = sorted(real_data.glob("switching/*/*.csv"))
    assert {read(path).csi.shape[1:] for path in paths} == {(114, 1, 2)}
    rows = [line.split(",") for line in paths[2].read_text().splitlines()[1:]]
    rows = np.array([row[:129] for row in rows if len(row) in (129, 257, 385, 613)], float)
    capture = read(paths[2], legacy=True)
    np.testing.assert_array_equal(capture.timestamps, rows[:, 0])
    bins = rows[:, 2::2] + 1j * rows[:, 1::2]
    np.testing.assert_array_equal(capture.csi[..., 0, 0], bins[:, LEGACY + 32])
