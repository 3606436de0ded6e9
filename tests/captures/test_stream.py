import codecs
import io
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csijax import InputError, read
from csijax.captures import parse
from csijax.captures.packets import join
from csijax.captures.stream import chunks_of, read_stream
from tests.captures import synthetic

FORMATS = [*synthetic.RECORD_FORMATS, "esp32"]


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def streamed(data, size, **options):
    return join(list(read_stream(pieces(data, size), **options)))


def assert_same(stream, file):
    np.testing.assert_array_equal(stream.csi, file.csi)
    np.testing.assert_array_equal(stream.subcarriers, file.subcarriers)
    np.testing.assert_allclose(stream.times, file.times, atol=1e-6)


def esp32_log(times, **row):
    values = map(synthetic.esp32_values, synthetic.random_csi(len(times), 64, limit=30))
    return "".join(synthetic.esp32_row(*pair, **row) for pair in zip(values, times, strict=True))


@pytest.mark.parametrize("format", FORMATS)
def test_a_stream_gives_the_packets_of_the_file_past_damage(format):
    header, records = synthetic.in_pieces(format, 400)
    records[100] = records[100][:40]
    records[250] += b"\x00junk\n" * 20
    data = header + b"".join(records)
    file = parse(data)
    assert 396 <= len(file.csi) < 400
    for size in (3001, 1 << 20):
        assert_same(streamed(data, size), file)


LOG = ("boot: ESP-IDF v4.3\r\n" + esp32_log(np.arange(80) / 50)).encode()


@settings(max_examples=10)
@given(st.integers(300, 20_000))
def test_where_the_bytes_are_cut_makes_no_difference(size):
    assert_same(streamed(LOG, size), parse(LOG))


def test_utf16_as_powershell_pipes_it():
    data = codecs.BOM_UTF16_LE + LOG.decode().encode("utf-16-le")
    assert_same(streamed(data, 4001), parse(LOG))


@pytest.mark.parametrize(
    "times",
    [
        (4294 + np.arange(120) / 50) % (2**32 / 1e6),
        np.r_[900 + np.arange(60) / 50, np.arange(60) / 50],
        np.r_[np.arange(60) / 50, 300 + np.arange(60) / 50],
        np.where(np.arange(120) == 70, 2000, np.arange(120) / 50),
    ],
    ids=["wrap", "reboot", "gap", "stray"],
)
def test_the_clock_is_mended_as_in_a_file(times):
    data = esp32_log(times).encode()
    assert_same(streamed(data, 1500), parse(data))


def test_the_first_packets_settle_transmitter_and_layout():
    data = (
        esp32_log(np.arange(60) / 50, style="classic", flag=0)
        + esp32_log(2 + np.arange(150) / 50, style="classic", sender=synthetic.STRANGER)
        + esp32_log(6 + np.arange(60) / 50, style="classic", flag=1)
    ).encode()
    stream = streamed(data, 2000)
    assert (stream.transmitter, stream.csi.shape[:2]) == (synthetic.SENDER, (120, 52))
    assert len(streamed(data, 2000, transmitter=synthetic.STRANGER).csi) == 150


def test_packets_come_before_the_stream_ends():
    given_out = []
    source = (given_out.append(piece) or piece for piece in pieces(LOG, 1000))
    next(read_stream(source))
    assert sum(map(len, given_out)) < len(LOG) / 2


def test_chunks_of_a_pipe():
    assert b"".join(chunks_of(io.BufferedReader(io.BytesIO(LOG)))) == LOG


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([], "It is empty"),
        ([b"1,2,3\n" * 50], "Give a table or an array as a file"),
        (itertools.repeat(b"hello\n" * 50_000), "It is not an ESP32 log"),
        ([esp32_log(np.ones(50)).encode()], "do not advance"),
    ],
)
def test_a_stream_without_packets_is_refused(chunks, message):
    with pytest.raises(InputError, match=message):
        list(read_stream(chunks))


@pytest.mark.parametrize(
    "name",
    [
        "nexmon/pi_20mhz.pcap",
        "nexmon/example_43455c0.pcap",
        "nexmon/example_4366c0.pcap",
        "atheros/ath_csi_1.dat",
        "intel/sample_0x5_64_3000.dat",
        "../odd-files/real/feit_ht20.csi",
        "../odd-files/real/pico_ax200.csi",
    ],
)
def test_real_captures(real_data, name):
    path = real_data / "captures" / name
    assert_same(streamed(path.read_bytes(), 20_011), read(path))
