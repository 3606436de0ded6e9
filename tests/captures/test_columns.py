"""One rule for the columns of tables, arrays and JSON lines."""

import base64
import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from csijax.captures import ReadOptions, parse
from csijax.captures.tables.matrix import from_array
from csijax.errors import InputError
from tests.captures.synthetic import esp32_row, esp32_values, saved

PACKETS = 200
TIMES = np.arange(PACKETS) / 50
LEGACY = np.r_[-26:0, 1:27]
RANDOM = np.random.default_rng(1)
OTHERS = {
    "label 0": np.zeros(PACKETS),
    "label among the amplitudes' values": np.full(PACKETS, 25.0),
    "changing label": np.arange(PACKETS) // 70 + 20.0,
    "shuffled label": RANDOM.integers(0, 5, PACKETS).astype(float),
    "row number": np.arange(PACKETS) + 1.0,
    "rssi": RANDOM.integers(-60, -50, PACKETS).astype(float),
    "mean rssi": RANDOM.normal(-55, 1, PACKETS),
    "temperature": RANDOM.normal(25, 1, PACKETS),
}


def channel(subcarriers=52, antennas=1, seed=0, motion=0.3):
    """(packet, antenna × subcarrier): a few paths, one of which moves, and receiver noise."""
    random = np.random.default_rng(seed)
    k, t = np.linspace(0, 1, subcarriers), TIMES[:, None, None]
    gains = random.normal(size=(3, antennas, 1, 2)) @ [1, 1j]
    paths = gains * np.exp(-2j * np.pi * random.uniform(0, 2, (3, antennas, 1)) * k)
    csi = 20 + 6 * paths[0] + 4 * paths[1] + 10 * motion * paths[2] * np.exp(5j * t)
    csi = csi + random.normal(0, 0.4, (*csi.shape, 2)) @ [1, 1j]
    return (csi * np.exp(1j * random.uniform(0, 7, (PACKETS, 1, 1)))).reshape(PACKETS, -1)


def csv(values, header=""):
    return saved(np.savetxt, values, "%.10g", ",", header=header, comments="")


def read(data, **options):
    return parse(data if isinstance(data, bytes) else data.encode(), ReadOptions(**options))


def flat(capture):
    return capture.csi.transpose(0, 2, 3, 1).reshape(len(capture.csi), -1)


def buffers(order=0):
    """Whole-numbered CSI on the legacy subcarriers, and an ESP32's buffers that hold it."""
    csi, bins = np.round(channel()), np.zeros((PACKETS, 64), complex)
    bins[:, LEGACY + order] = csi
    return csi, np.array(list(map(esp32_values, bins)))


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("motion", [0, 0.3])
def test_another_column_is_left_out_and_named(other, rounded, motion):
    if other == "temperature" and not motion:
        other = "mean rssi"  # noise at the level of a still channel is like one more subcarrier
    amplitudes = np.round(abs(channel(motion=motion)), 0 if rounded else 4)
    for table, position in (
        (np.c_[OTHERS[other], amplitudes], 0),
        (np.c_[amplitudes, OTHERS[other]], 52),
    ):
        for data in csv(table), saved(np.save, table), pd.DataFrame(table).to_csv(index=False):
            capture = read(data)
            np.testing.assert_allclose(flat(capture), amplitudes, rtol=1e-6)
            assert capture.timestamps is None
            assert f"column {position}" in capture.notes[0]


@pytest.mark.parametrize("seed", range(20))
def test_a_quiet_rounded_recording_keeps_every_subcarrier(seed):
    amplitudes = np.round(abs(channel(seed=seed, motion=0)) / 3)
    np.testing.assert_array_equal(flat(read(csv(amplitudes))), amplitudes)


def test_a_table_without_csi_is_refused():
    table = np.c_[TIMES, OTHERS["rssi"], OTHERS["label 0"], OTHERS["temperature"]]
    with pytest.raises(InputError, match=r"1 of its 4 columns .* \(heat\).*`columns=`"):
        read(csv(table, "time,rssi,channel,heat"))
    with pytest.raises(InputError, match="doubtful that it holds CSI"):
        read(csv(np.c_[np.tile(np.arange(20), (PACKETS, 1)), table]))


def test_amplitudes_as_numpy_prints_them_over_several_lines():
    amplitudes = abs(channel())
    capture = read(pd.DataFrame({"time": TIMES, "csi": list(amplitudes)}).to_csv())
    np.testing.assert_allclose(flat(capture), amplitudes, rtol=1e-6)


@pytest.mark.parametrize(
    "angles", [np.angle, lambda z: np.unwrap(np.angle(z)), lambda z: np.angle(z, deg=True)]
)
def test_amplitudes_and_phases_become_complex(angles):
    csi = channel()
    amplitudes, phases = abs(csi), angles(csi)
    names = [f"{kind}_{n}" for n in range(52) for kind in ("amp", "phase")]
    alternating = np.stack([amplitudes, phases], -1).reshape(PACKETS, -1)
    records = [
        {"amplitude": a.tolist(), "phase": p.tolist()}
        for a, p in zip(amplitudes, phases, strict=True)
    ]
    for data in (
        csv(np.c_[amplitudes, phases]),
        csv(np.c_[amplitudes, phases, OTHERS["label 0"]]),
        csv(alternating),
        csv(alternating, ",".join(names)),
        saved(np.savez, amplitude=amplitudes, phase=phases),
        "\n".join(map(json.dumps, records)),
        pd.DataFrame(records).to_csv(),
    ):
        np.testing.assert_allclose(flat(read(data)), csi, atol=1e-4)


def test_phases_alone_are_refused():
    with pytest.raises(InputError, match="seem to be phases"):
        read(csv(np.angle(channel())))


def test_real_and_imaginary_parts_by_name():
    csi = channel()
    names = [f"{kind}{n}" for kind in ("re", "im") for n in range(52)]
    for data in (
        csv(np.c_[csi.real, csi.imag], ",".join(names)),
        saved(scipy.io.savemat, {"csi_real": csi.real, "csi_imag": csi.imag}),
    ):
        np.testing.assert_allclose(flat(read(data)), csi, atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_decibels_become_linear_and_linear_stays(seed):
    amplitudes = abs(channel(30, 3, seed))
    for values in amplitudes, 20 * np.log10(amplitudes):
        for capture in read(csv(values)), from_array(values):
            np.testing.assert_allclose(flat(capture), amplitudes, rtol=1e-5)
    np.testing.assert_allclose(flat(read(csv(values), values="amplitudes")), values, atol=1e-5)


def test_ut_har_as_published():
    csi = channel(30, 3).reshape(PACKETS, 3, 30) * np.exp(-1j * np.arange(30))
    phases = np.unwrap(np.angle(csi))
    slopes = (phases[..., -1:] - phases[..., :1]) / 29
    phases -= slopes * np.arange(1, 31) + phases.mean(axis=2, keepdims=True)
    decibels = 20 * np.log10(abs(csi))
    decibels[7, 1, 3], csi[7, 1, 3] = -np.inf, 0
    capture = read(csv(np.c_[TIMES, decibels.reshape(PACKETS, 90), phases.reshape(PACKETS, 90)]))
    expected = (abs(csi) * np.exp(1j * phases)).transpose(0, 2, 1)
    np.testing.assert_allclose(capture.csi[..., 0], expected, atol=1e-3)
    np.testing.assert_allclose(capture.times, TIMES)


def test_ntu_fi_as_published():
    amplitudes = np.tile(5 * abs(channel(114, 3)), (10, 1))
    capture = read(saved(scipy.io.savemat, {"CSIamp": 20 * np.log10(amplitudes.T)}))
    assert capture.csi.shape == (2000, 114, 3, 1)
    np.testing.assert_allclose(flat(capture), amplitudes, rtol=1e-5)


@pytest.mark.parametrize("order", [0, 32])
def test_raw_pairs_in_any_container(order):
    csi, values = buffers(order)
    lists = pd.DataFrame({"rssi": OTHERS["rssi"], "csi": values.tolist()})
    for data in (
        csv(values),
        csv(np.c_[TIMES, OTHERS["rssi"], OTHERS["label 0"], values, OTHERS["label 0"]]),
        csv(np.c_[TIMES, values], "time,data"),
        saved(np.save, values.astype(np.int8).view(np.uint8)),
        saved(np.save, values.reshape(PACKETS, 64, 2)),
        lists.to_csv(),
        lists.to_csv(sep=";", header=False),
        lists.to_csv().replace('"', ""),
        lists.to_csv().replace(", ", " ").replace('"[', "").replace(']"', ""),
        lists.assign(csi=list(values)).to_csv(),
        lists.assign(csi=[row.astype("i1").tobytes().hex() for row in values]).to_csv(),
        lists.assign(csi=[base64.b64encode(row.astype("i1")).decode() for row in values]).to_csv(),
        lists.assign(csi=list(values.reshape(PACKETS, 64, 2))).to_csv(),
        lists.assign(csi=list(values.astype(float))).to_csv(),
        lists.to_json(orient="records", lines=True),
        lists.astype({"csi": str}).to_json(orient="records", lines=True),
        lists.assign(csi=[";".join(map(str, row)) for row in values]).to_csv(),
        re.sub("(?m)^(?=.)", "CSI_DATA:", csv(values).decode()),
        csv(np.insert(values, 20, 3, axis=1)),
        lists.to_json(orient="records", indent=1),
        json.dumps(lists.to_dict("list")),
    ):
        capture = read(data)
        np.testing.assert_array_equal(capture.subcarriers, LEGACY)
        np.testing.assert_array_equal(flat(capture), csi)


def test_pairs_without_null_subcarriers():
    csi = np.round(channel(56))
    values = np.array(list(map(esp32_values, csi)))
    np.testing.assert_array_equal(flat(read(csv(np.c_[OTHERS["rssi"], values]))), csi)
    np.testing.assert_array_equal(flat(read(csv(np.c_[csi.real, csi.imag]))), csi)


def test_a_console_test_log_that_starts_with_a_zero_pair():
    csi, values = buffers()
    values = np.c_[np.zeros((PACKETS, 2), int), values[:, 4:54], values[:, 76:]]
    capture = read(pd.DataFrame({"data": values.tolist()}).to_csv())
    np.testing.assert_array_equal(capture.subcarriers, LEGACY[LEGACY != 1])
    np.testing.assert_array_equal(flat(capture), csi[:, LEGACY != 1])


def test_ruviews_nested_records():
    amplitudes = abs(channel(56))
    lines = [
        {
            "timestamp": 1.7e9 + t,
            "nodes": [{"node_id": n, "amplitude": list(n * row)} for n in (2, 1)],
        }
        for t, row in zip(TIMES, amplitudes, strict=True)
    ]
    capture = read("\n".join(map(json.dumps, lines))[:-9])
    np.testing.assert_allclose(flat(capture), amplitudes[:-1], rtol=1e-6)
    np.testing.assert_allclose(capture.times, TIMES[:-1], atol=1e-6)


def test_a_transposed_table():
    amplitudes = abs(channel())
    frame = pd.DataFrame(amplitudes, columns=[f"sub_{n}" for n in range(52)]).assign(time=TIMES)
    for data in pd.DataFrame(amplitudes.T).to_csv(), frame.T.to_csv(), csv(amplitudes.T):
        np.testing.assert_allclose(flat(read(data)), amplitudes, rtol=1e-6)
    np.testing.assert_allclose(read(frame.T.to_csv()).times, TIMES)


def test_columns_settle_the_time_axis():
    table = abs(channel(200))[:52]
    np.testing.assert_allclose(flat(read(csv(table), columns="1:")), table[:, 1:], rtol=1e-6)


def test_timestamps_that_a_spreadsheet_rounded_are_left_out():
    for stamps in ["1.77E+12"] * PACKETS, ["1.77001E+12"] * 150 + ["1.77002E+12"] * 50:
        capture = read(pd.DataFrame(abs(channel()), pd.Index(stamps, name="time")).to_csv())
        assert (capture.csi.shape[:2], capture.timestamps) == ((PACKETS, 52), None)
        assert "rounded" in capture.notes[-1]


def test_rows_of_zeros_are_lost_packets():
    amplitudes = abs(channel())
    amplitudes[[5, 6, -1]] = 0
    for capture in (
        read(csv(np.c_[TIMES, amplitudes])),
        read(saved(np.savez, csi=amplitudes, rate=50)),
        from_array(amplitudes, 50),
    ):
        assert capture.dropped == {"all zero": 3}
        np.testing.assert_allclose(capture.times, np.delete(TIMES, [5, 6, -1]))
    # With no clock, only the rows themselves can keep the gap.
    np.testing.assert_allclose(flat(read(csv(amplitudes))), amplitudes[:-1], rtol=1e-6)


@pytest.mark.parametrize("labels", [["sit", "walk"], [1.0, 12.0]])
def test_each_kept_packet_has_its_label(labels):
    amplitudes, column = abs(channel()), np.repeat(labels, PACKETS // 2)
    amplitudes[3, 9] = np.nan
    frame = pd.DataFrame(amplitudes).assign(y=column)
    for data in (
        frame.to_csv(index=False),
        saved(np.savez, csi=amplitudes, y=column),
        saved(scipy.io.savemat, {"csi": amplitudes, "y": column}),
        pd.DataFrame({"csi": amplitudes.tolist(), "y": column}).to_json(
            orient="records", lines=True
        ),
    ):
        capture = read(data, label_column="y")
        assert capture.csi.shape[:2] == (PACKETS - 1, 52)
        first, second = (str(label).removesuffix(".0") for label in labels)
        assert capture.labels.tolist() == [first] * 99 + [second] * 100


def test_a_label_after_an_esp32_row():
    rows = list(map(esp32_row, buffers()[1].tolist(), TIMES))
    labelled = "".join(f"{row.rstrip()},{'ab'[n // 150]}\n" for n, row in enumerate(rows))
    capture, plain = read(labelled, label_column=-1), read("".join(rows))
    np.testing.assert_array_equal(capture.csi, plain.csi)
    np.testing.assert_allclose(capture.times, plain.times)
    assert (capture.format, capture.labels.tolist()) == ("esp32", ["a"] * 150 + ["b"] * 50)


def test_an_esp32_log_of_amplitudes():
    amplitudes = np.zeros((PACKETS, 64), int)
    amplitudes[:, LEGACY], amplitudes[:, :2] = abs(channel()), [30, 4]
    capture = read("".join(map(esp32_row, amplitudes.tolist(), TIMES)))
    np.testing.assert_array_equal(flat(capture), amplitudes[:, 2:])
    np.testing.assert_allclose(capture.times, TIMES, atol=1e-6)


def test_complex_cells_with_both_signs():
    csi = np.round(channel())
    text = "\n".join(",".join(f"{z.real:.0f}+{z.imag:.0f}i" for z in row) for row in csi)
    np.testing.assert_array_equal(flat(read(text)), csi)


def test_what_needs_rearranging_is_refused():
    rows = np.c_[np.repeat(TIMES, 52), np.tile(np.arange(52), PACKETS), abs(channel()).ravel()]
    with pytest.raises(InputError, match="Pivot the table"):
        read(csv(rows, "time,subcarrier,amplitude"))
    with pytest.raises(InputError, match="`time_axis=2` for 10"):
        read(saved(np.save, channel(114, 3)[:10].T.reshape(3, 114, 10)))


def test_matlab_7_3(tmp_path):
    csi, path = channel(30, 3).reshape(PACKETS, 3, 30), tmp_path / "run.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/csi"] = np.rec.fromarrays([csi.T.real, csi.T.imag], names="real,imag")
        file["run/time"] = TIMES[None]
    capture = read(b"MATLAB 7.3 MAT-file".ljust(512) + path.read_bytes()[512:])
    np.testing.assert_allclose(capture.csi[..., 0], csi.transpose(0, 2, 1), atol=1e-4)
    np.testing.assert_allclose(capture.times, TIMES)


def test_standardised_amplitudes_are_taken_as_they_are():
    for seed in range(10):
        amplitudes = abs(channel(seed=seed))
        scores = (amplitudes - amplitudes.mean(axis=0)) / amplitudes.std(axis=0)
        np.testing.assert_allclose(flat(read(csv(scores))), scores, atol=1e-6)


def test_a_bad_cell_beside_a_column_of_dates_costs_only_its_row():
    dates = pd.date_range("2024-03-05", periods=PACKETS, freq="20ms", name="time")
    frame = pd.DataFrame(abs(channel()), dates, dtype=object)
    frame.iloc[50, 3] = "#N/A"
    capture = read(frame.to_csv())
    assert capture.dropped == {"cut or not finite": 1}
    np.testing.assert_allclose(capture.times, np.delete(TIMES, 50), atol=1e-6)


@pytest.mark.parametrize("negative", [r"(\1)", r"\1-"])
def test_negative_numbers_as_accountants_write_them(negative):
    csi, values = buffers()
    np.testing.assert_array_equal(
        flat(read(re.sub(r"-(\d+)", negative, csv(values).decode()))), csi
    )
