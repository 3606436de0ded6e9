import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.captures import parse, read, reader
from csijax.captures.formats.esp32 import integers
from csijax.captures.options import MOST_BYTES
from csijax.captures.text import read_text
from csijax.errors import InputError
from tests.captures import synthetic

REPORTED_AS = {"intel": "intel5300", "pcap": "nexmon", "pcap_float": "nexmon", "pcapng": "nexmon"}
REPORTED_AS["gzip"] = "intel5300"


@pytest.mark.parametrize("format", synthetic.BINARY_FORMATS + synthetic.TEXT_FORMATS)
def test_the_content_decides_the_format(tmp_path, format):
    path = tmp_path / "misnamed.csv"
    path.write_bytes(synthetic.small_file(format))
    assert read(path).format == REPORTED_AS.get(format, format)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (np.random.default_rng(0).bytes(10**5), "not recognised"), (None, "open")],
    ids=["empty", "random", "missing"],
)
def test_errors_name_the_file(tmp_path, content, message):
    path = tmp_path / "walk.dat"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        read(path)
    assert str(path) in str(error.value)


@pytest.mark.parametrize("format", ["intel", "pcap", "esp32", "npy"])
def test_gzip_in_several_members(format):
    data = synthetic.small_file(format)
    capture = parse(gzip.compress(data[:100]) + gzip.compress(data[100:]))
    np.testing.assert_array_equal(capture.csi, parse(data).csi)


def test_an_unfinished_gzip_file_gives_its_first_packets():
    data = b"".join(synthetic.in_pieces("intel", 100)[1])
    packed = gzip.compress(data)
    capture = parse(packed[: len(packed) // 2])
    assert 45 <= len(capture.csi) <= 50
    np.testing.assert_array_equal(capture.csi, parse(data).csi[: len(capture.csi)])


def test_damaged_or_oversized_gzip_files_are_refused(monkeypatch):
    packed = bytearray(synthetic.small_file("gzip"))
    packed[500] ^= 1
    with pytest.raises(InputError, match="gzip file is damaged"):
        parse(bytes(packed))
    monkeypatch.setattr(reader, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        parse(synthetic.small_file("gzip"))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match="over 1 GiB"):
        read(tmp_path / "huge")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": True}, "Did you mean 'scaled'"),
        ({"transmitter": "router"}, "not a MAC address"),
        ({"time_unit": "sec"}, "Unknown time unit"),
        ({"antennas": (3,)}, r"\(rx, tx\)"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        read("anything", **options)


def test_reading_needs_only_numpy():
    code = "import sys, csijax.captures; sys.exit('jax' in sys.modules or 'scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_text(tmp_path, encoding):
    (tmp_path / "names").write_bytes("Zoë;李".encode(encoding))
    assert read_text(tmp_path / "names") == "Zoë;李"


def test_read_text_does_not_guess_an_encoding(tmp_path):
    (tmp_path / "names").write_bytes("Zoë;Zoé".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_text(tmp_path / "names")


@given(st.lists(st.lists(st.integers(-9999, 9999), max_size=6), min_size=1, max_size=5))
def test_rows_of_integers_equal_pythons_reading(rows):
    parsed = integers.parse_rows([", ".join(map(str, row)).encode() for row in rows])
    assert parsed.counts.tolist() == list(map(len, rows))
    assert parsed.values.tolist() == [value for row in rows for value in row]


@pytest.mark.parametrize("bad", [b"1-2", b"--1", b"1 -", b"12345", b"1.5", b"1\n2", b"x"])
def test_a_malformed_number_spoils_only_its_row(bad):
    assert integers.parse_rows([b"1 2", bad, b"-3"]).counts.tolist() == [2, 0, 1]
