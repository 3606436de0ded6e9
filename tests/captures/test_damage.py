"""Damage costs only the packets that it touches, in every format that is a run of packets."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.captures import parse
from tests.captures import invariants, synthetic

PACKETS = 12
LENGTH_OFFSETS = {"intel": 0, "atheros": 0, "feitcsi": 0, "picoscenes": 0, "pcap": 8, "pcapng": 4}
formats = pytest.mark.parametrize("format", [*LENGTH_OFFSETS, "esp32"])
pieces = functools.cache(functools.partial(synthetic.in_pieces, packets=PACKETS))
small_file = functools.cache(synthetic.small_file)


def lost_after(format, row, replacement):
    """The packets lost by replacing one record. All the others must be exactly as they were."""
    header, records = pieces(format)
    clean = parse(header + b"".join(records))
    capture = parse(header + b"".join([*records[:row], replacement, *records[row + 1 :]]))
    kept = np.searchsorted(clean.timestamps, capture.timestamps)
    np.testing.assert_array_equal(capture.csi, clean.csi[kept])
    return sorted({*range(PACKETS)} - {*kept}), sum(capture.dropped.values())


@formats
@given(row=st.integers(0, PACKETS - 1), fraction=st.floats(0.15, 0.95))
def test_a_cut_record(format, row, fraction):
    record = pieces(format)[1][row]
    assert lost_after(format, row, record[: int(fraction * len(record))]) == ([row], 1)


@formats
@given(row=st.integers(0, PACKETS - 2), fraction=st.floats(0.3, 0.7), seed=st.integers(0, 99))
def test_bytes_added_inside_a_record(format, row, fraction, seed):
    record = pieces(format)[1][row]
    at = int(fraction * len(record))
    noise = np.random.default_rng(seed).bytes(1 + seed)
    assert lost_after(format, row, record[:at] + b"?" + noise + record[at:])[0] == [row]


@pytest.mark.parametrize("format", LENGTH_OFFSETS)
@given(row=st.integers(0, PACKETS - 1), bit=st.integers(0, 15))
def test_a_flipped_length_bit(format, row, bit):
    record = bytearray(pieces(format)[1][row])
    record[LENGTH_OFFSETS[format] + bit // 8] ^= 1 << bit % 8
    assert lost_after(format, row, bytes(record)) == ([row], 1)


@formats
def test_zeros_across_the_boundary_of_two_records(format):
    header, records = pieces(format)
    data = bytearray(header + b"".join(records))
    boundary = len(header) + sum(map(len, records[:5]))
    data[boundary - 100 : boundary + 100] = bytes(200)
    expected = parse(header + b"".join(records[:4] + records[6:]))
    np.testing.assert_array_equal(parse(bytes(data)).csi, expected.csi)


@pytest.mark.parametrize(
    ("format", "offset"),
    [("intel", 6), ("atheros", 8), ("feitcsi", 91), ("picoscenes", 168), ("pcap", 3)],
)
@pytest.mark.parametrize("row", [0, 5, PACKETS - 1])
def test_a_corrupt_timestamp(format, offset, row):
    record = bytearray(pieces(format)[1][row])
    record[offset] ^= 0x40
    assert lost_after(format, row, bytes(record)) == ([row], 1)


@pytest.mark.parametrize("format", synthetic.BINARY_FORMATS + synthetic.TEXT_FORMATS)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=8)), max_size=4))
def test_any_edit_ends_in_a_sound_capture_or_a_clear_error(format, edits):
    data = bytearray(small_file(format))
    for fraction, removed, added in edits:
        at = int(fraction * len(data))
        data[at : at + removed] = added
    invariants.check_sound_or_refused(bytes(data))
