import csiread
import numpy as np
import pytest

from csijax.captures import ReadOptions, parse, read
from tests.captures import synthetic
from tests.captures.synthetic import esp32_row, esp32_values

LEGACY, HT20 = np.r_[-26:0, 1:27], np.r_[-28:0, 1:29]
HT40, HE20 = np.r_[-58:-1, 2:59], np.r_[-122:-1, 2:123]
FFT_64, FFT_128, FFT_121 = np.r_[0:32, -32:0], np.r_[0:64, -64:0], np.r_[0:61, -60:0]
BELOW, ABOVE = np.arange(64) - 32, np.arange(-64, 0) + 32


def labelled(fields, tones):
    """A buffer in which each pair is its subcarrier, with the field's number as imaginary part."""
    return [
        np.where(np.isin(field, tones), field + 1j * (n + 1), 0) for n, field in enumerate(fields)
    ]


def test_equals_csiread(real_data):
    path = real_data / "captures/esp32/example_csi.csv"
    capture = read(path)
    peer = csiread.ESP32(str(path), if_report=False)
    peer.read()
    np.testing.assert_array_equal(capture.csi[..., 0, 0], peer.csi[:, LEGACY + 32])
    np.testing.assert_array_equal(capture.timestamps, np.array(peer.local_timestamp) / 1e6)


@pytest.mark.parametrize(
    ("name", "shape", "dropped"),
    [
        ("example_100hz_pitraffic", (833, 51), {"cut or damaged": 1}),
        ("example_data", (60, 51), {}),
        ("esp_csi_recv_router", (14, 52), {}),
        ("esp_csi_recv", (1, 114), {"other transmitter": 1}),
    ],
)
def test_real_logs_hold_no_null_subcarrier(real_data, name, shape, dropped):
    capture = read(real_data / f"captures/esp32/{name}.csv")
    assert (capture.csi.shape[:2], capture.dropped) == (shape, dropped)
    assert np.abs(capture.csi).mean(axis=0).min() > 3


@pytest.mark.parametrize("style", ["tool", "classic"])
@pytest.mark.parametrize(
    ("length", "secondary", "fields", "tones"),
    [
        (128, 0, [FFT_64], LEGACY[LEGACY != 1]),
        (128, 2, [BELOW], LEGACY),
        (256, 0, [FFT_64] * 2, HT20),
        (256, 1, [ABOVE] * 2, HT20),
        (376, 1, [ABOVE, ABOVE[2:], ABOVE[2:]], HT20),
        (380, 2, [BELOW, BELOW[:63], BELOW[:63]], HT20),
        (384, 0, [FFT_64] * 3, HT20),
        (384, 2, [BELOW, FFT_128], HT40),
        (612, 1, [ABOVE, FFT_121, FFT_121], HT40),
    ],
)
def test_classic_buffers(style, length, secondary, fields, tones):
    values = esp32_values(np.concatenate(labelled(fields, tones)))
    assert len(values) == length
    capture = parse(esp32_row(values, 1, style, secondary=secondary).encode())
    taken = np.arange(1, len(fields)) if len(fields) > 1 else np.array([0])
    np.testing.assert_array_equal(capture.subcarriers, tones)
    np.testing.assert_array_equal(capture.csi[0, :, 0], tones[:, None] + 1j * (taken + 1))


@pytest.mark.parametrize("ascending", [False, True])
@pytest.mark.parametrize(
    ("length", "tones", "streams"),
    [
        (106, LEGACY, 1),
        (114, HT20, 1),
        (228, HT20, 2),
        (234, HT40, 1),
        (468, HT40, 2),
        (490, HE20, 1),
    ],
)
def test_c5_buffers_in_either_order(ascending, length, tones, streams):
    field = np.r_[0 : tones[-1] + 1, tones[0] : 0]
    values = esp32_values(
        np.concatenate(labelled([np.sort(field) if ascending else field] * streams, tones))
    )
    assert len(values) == length
    capture = parse(esp32_row(values, 1, "wifi6", flag=0).encode())
    np.testing.assert_array_equal(
        capture.csi[0, :, 0], tones[:, None] + 1j * np.arange(1, streams + 1)
    )


def test_twelve_bit_values_whether_packed_or_printed():
    csi = synthetic.random_csi(26, limit=2047)
    words = np.array([*esp32_values(csi), 0]) & 0xFFF
    for values in words.astype("<u2").view(np.int8).tolist(), esp32_values(csi):
        capture = parse(esp32_row(values, 1, "wifi6", flag=0).encode())
        np.testing.assert_array_equal(capture.csi.ravel(), csi)


def test_the_first_word_is_kept_when_marked_valid():
    assert 1 in parse(esp32_row([5] * 128, 1, "classic", flag=0).encode()).subcarriers


def test_the_legacy_field_keeps_every_packet():
    rows = [esp32_row([1] * 128 + [2] * extra, n) for n, extra in enumerate([128, 0, 128])]
    data = "".join(rows).encode()
    assert parse(data).dropped == {"other field": 1}
    assert (parse(data).csi == 2 + 2j).all()
    np.testing.assert_array_equal(
        parse(data, ReadOptions(legacy=True)).csi, np.full((3, 51, 1, 1), 1 + 1j)
    )


def test_an_untidy_serial_log():
    rows = [esp32_row([n or 9] * 128, n / 100, length=384) for n in range(9)]
    log = [
        "ets Jun  8 2016 00:22:57\n\x1b[0;32mI (29) boot: ESP-IDF [v4.3]\x1b[0m\n",
        rows[0][150:] + rows[0],
        rows[1][:200] + rows[2],
        rows[3].replace("]\n", "],1700000000.5\n"),
        rows[4].replace("[4 ", "[4x "),
        rows[5].replace("[5 5 5 5 5", "[5 5 5 5 555"),
        rows[6].replace(synthetic.SENDER, synthetic.STRANGER),
        rows[7].rstrip() + rows[8][:-2],
    ]
    capture = parse(b"\xfe\x00\x9c" * 2000 + "".join(log).encode())
    assert capture.csi[:, 0, 0, 0].real.tolist() == [9, 2, 3, 7]
    assert capture.dropped == {"cut or damaged": 5, "other transmitter": 1}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
        lambda text: text.replace(",", ", ").lower().encode(),
        lambda text: text.replace(",", '","').encode(),
        lambda text: text.replace("CSI_DATA\n", "CSI_DATA,timestamp\n").encode(),
    ],
)
def test_a_resaved_log_reads_the_same(resave):
    clean = synthetic.small_file("esp32")
    capture = parse(resave(clean.decode()))
    np.testing.assert_array_equal(capture.csi, parse(clean).csi)
    np.testing.assert_array_equal(capture.timestamps, parse(clean).timestamps)
    assert not capture.dropped


def test_a_signed_counter_runs_on():
    rows = [esp32_row([1] * 128, seconds) for seconds in (2147.483, -2147.483)]
    assert parse("".join(rows).encode()).times[1] == pytest.approx(0.001296)


@pytest.mark.parametrize("edit", [("CSI_DATA,", ""), (",AP,", ",AP,0,0,0,")])
def test_a_log_with_other_columns_reads_the_same(edit):
    bins = synthetic.random_csi(6, 64, limit=30) * np.isin(FFT_64, LEGACY)
    clean = "".join(map(esp32_row, map(esp32_values, bins), np.arange(6) / 100)).encode()
    capture = parse(clean.decode().replace(*edit).encode())
    np.testing.assert_array_equal(capture.csi, parse(clean).csi)
    np.testing.assert_allclose(capture.times, parse(clean).times, atol=1e-6)


def test_weak_twelve_bit_values():
    csi = synthetic.random_csi(26, limit=9)
    values = np.array([*esp32_values(csi), 0], "<i2").view(np.int8).tolist()
    capture = parse(esp32_row(values, 1, "wifi6", flag=0).encode())
    np.testing.assert_array_equal(capture.csi.ravel(), csi)


@pytest.mark.parametrize(
    ("radio", "fields", "tones", "taken"),
    [
        ("11,1,7,1,1,1,0,0", [FFT_128], HT40, [1]),
        ("11,1,7,1,1,1,0,1", [FFT_121, FFT_121], HT40, [1, 2]),
        ("11,1,7,0,1,1,0,1", [FFT_64, FFT_64], HT20, [1, 2]),
        ("11,0,0,0,0,0,0,0", [FFT_64, FFT_64], LEGACY, [1]),
    ],
    ids=["40 MHz alone", "40 MHz STBC alone", "20 MHz STBC alone", "a legacy frame"],
)
def test_a_rows_columns_say_which_fields_it_has(radio, fields, tones, taken):
    values = esp32_values(np.concatenate(labelled(fields, tones)))
    row = esp32_row(values, 1, "classic", flag=0).replace("11,1,7,0,1,1,0,0", radio)
    np.testing.assert_array_equal(
        parse(row.encode()).csi[0, :, 0], tones[:, None] + 1j * np.array(taken)
    )
