"""Nothing but the channel reaches a recipe, and all files of a dataset reach it on one scale."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io

import csijax
from csijax.captures.tables.matrix import from_array
from csijax.errors import InputError
from tests.captures.synthetic import saved
from tests.captures.test_columns import PACKETS, channel, csv, flat, read

LABELS = {
    "zero": np.zeros(PACKETS),
    "constant": np.ones(PACKETS),
    "fraction": np.full(PACKETS, 0.937),
    "in runs": 1 + np.arange(PACKETS) // 12 % 3 / 20,
}
CONTAINERS = {
    "csv": lambda table: read(csv(table)),
    "numbered": lambda table: read(pd.DataFrame(table).add_prefix("csi_").to_csv(index=False)),
    "transposed": lambda table: read(csv(table.T), time_axis=1),
    "lists": lambda table: read(pd.DataFrame({"csi": table.tolist()}).to_csv()),
    "json": lambda table: read("\n".join(json.dumps({"csi": row}) for row in table.tolist())),
    "mat": lambda table: read(saved(scipy.io.savemat, {"csi": table})),
    "three axes": lambda table: read(saved(np.save, table[..., None])),
    "array": from_array,
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("label", LABELS)
def test_a_label_is_no_subcarrier_in_any_position_or_scale(container, label):
    for width, decimals in (51, 4), (52, 0), (63, 4), (64, 0):
        amplitudes = np.round(10 * abs(channel(width)), decimals)
        for position in 0, 20, width:
            # Zeros that make up a usual width among the subcarriers are a null subcarrier.
            if label == "zero" and width in (51, 63) and (position == 20 or width == 63):
                continue
            for scale in 1, amplitudes[:, min(position, width - 1)].mean(), -1e6:
                table = np.insert(amplitudes, position, scale * LABELS[label], axis=1)
                capture = CONTAINERS[container](table)
                np.testing.assert_allclose(flat(capture), amplitudes, rtol=1e-6)


@pytest.mark.parametrize("shift", [0, 32])
@pytest.mark.parametrize("position", [0, 12, 30, 50, 64])
def test_a_label_among_all_the_bins_of_an_fft(shift, position):
    bins = np.zeros((PACKETS, 64))
    bins[:, np.r_[-26:0, 1:27] + shift] = abs(channel())
    values = flat(read(csv(np.insert(bins, position, 25, axis=1))))
    np.testing.assert_allclose(values[:, values.any(axis=0)], bins[:, bins.any(axis=0)], rtol=1e-6)


def test_a_label_beside_rounded_rows_that_repeat():
    amplitudes = np.round(abs(channel(51)))[np.arange(PACKETS) // 2]
    table = np.insert(amplitudes, 51, amplitudes[0, -1], axis=1)
    np.testing.assert_array_equal(flat(read(csv(table))), amplitudes)


def test_a_label_beside_antennas():
    csi = channel(30, 3).reshape(PACKETS, 3, 30)
    for axis in 1, 2:
        capture = read(saved(np.save, np.insert(csi, 0, 7, axis)))
        np.testing.assert_allclose(flat(capture), csi.reshape(PACKETS, -1), rtol=1e-6)


@pytest.mark.parametrize("width", [51, 52, 90])
@pytest.mark.parametrize("summary", [np.mean, np.sum])
def test_a_summary_of_the_subcarriers_is_left_out(width, summary):
    amplitudes = abs(channel(width))
    for table in (
        np.c_[amplitudes, summary(amplitudes, 1)],
        np.c_[summary(amplitudes, 1), amplitudes],
    ):
        for more in table, np.c_[table, amplitudes.std(axis=1)]:
            np.testing.assert_allclose(flat(read(csv(more))), amplitudes, rtol=1e-6)


@pytest.mark.parametrize("header", [False, True])
def test_real_recordings_with_a_label_a_time_or_decibels(real_data, header):
    for label, path in enumerate(sorted(real_data.glob("csi-har/*/user_*_sample_1_*_A.csv"))[::4]):
        plain = pd.read_csv(path, header=None, nrows=300).abs()
        times = np.arange(len(plain)) / 200
        for frame in (
            plain.assign(y=label % 7),
            plain.round().assign(y=700 + label),
            plain.assign(x=times)[["x", *plain]],
            plain.assign(x=1.7e12 + 1e3 * times, y=label),
        ):
            capture = read(frame.to_csv(index=False, header=header))
            np.testing.assert_array_equal(flat(capture), frame[plain.columns].astype(np.float32))
            if "x" in frame:
                np.testing.assert_allclose(capture.times, times, atol=1e-5)
        capture = read((20 * np.log10(plain)).round(3).to_csv(index=False, header=header))
        np.testing.assert_allclose(flat(capture), plain, rtol=1e-3)


def test_a_fade_at_the_edge_is_kept(real_data):
    for path in real_data.glob("csi-har/*/user_*_sample_1_*_A.csv"):
        decibels = 20 * np.log10(abs(csijax.read(path).csi[..., 0, 0]))
        assert read(saved(np.save, decibels)).csi.shape[1] == 52


def test_a_raspberry_pis_export_in_decibels(real_data):
    amplitudes = abs(csijax.read(real_data / "captures/nexmon/pi_20mhz.pcap").csi[..., 0, 0])
    for part in np.split(amplitudes, 5):
        np.testing.assert_allclose(flat(read(csv(20 * np.log10(part).round(3)))), part, rtol=2e-3)


def test_a_dataset_cannot_mix_decibels_with_linear_amplitudes(tmp_path):
    signals = [abs(channel(30, 3, seed)) for seed in range(4)]
    signals[3] = 20 * np.log10(signals[3])
    (tmp_path / "in").mkdir()
    for n, signal in enumerate(signals):
        (tmp_path / f"in/p{n % 2}_c{n // 2}.csv").write_bytes(csv(signal))
    arguments = {"pattern": "{subject}_{label}.csv", "rate": 50}
    with pytest.raises(
        InputError, match=r"in 1 .* p1_c1.csv, but linear in 3.*`values='decibels'`"
    ):
        csijax.prepare(tmp_path / "in", tmp_path / "out", **arguments)
    assert (
        len(csijax.prepare(tmp_path / "in", tmp_path / "out", values="amplitudes", **arguments))
        == 4
    )
    with pytest.raises(InputError, match="look like decibels in 1"):
        csijax.Dataset.from_arrays(signals, list("aabb"), list("pqpq"), rate=50)


def test_a_transposed_recording_is_turned_or_asked_about(real_data):
    for path in sorted(real_data.glob("wiar/*/csi_a*_1.dat"))[::4]:
        amplitudes = abs(flat(csijax.read(path)))
        with pytest.raises(InputError, match="`time_axis=1` for 20"):
            read(saved(np.save, amplitudes[:20].T))
        for packets in 100, 180, len(amplitudes):
            capture = read(saved(np.save, amplitudes[:packets].T))
            np.testing.assert_array_equal(flat(capture), amplitudes[:packets])
