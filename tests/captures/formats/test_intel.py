import csiread
import numpy as np
import pytest
import scipy.io

from csijax.captures import ReadOptions, parse, read
from csijax.captures.intel import encode
from csijax.errors import InputError
from tests.captures import synthetic


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("name", "tx"),
    [("example", 2), ("log.all_csi.6.7.6", 1), ("log.all_csi.6.7.6", 2), ("log.all_csi.6.7.6", 3)],
)
def test_equals_the_matlab_tool(real_data, name, tx, scaled):
    cells = scipy.io.loadmat(real_data / f"captures/matlab/{name}.mat")
    cells = cells["csi_scaled" if scaled else "csi"][:, 0]
    arrays = cells if scaled else [cell["csi"].item() for cell in cells]
    expected = [array.T for array in arrays if len(array) == tx]
    capture = read(real_data / f"captures/intel/{name}.dat", scaled=scaled, antennas=(3, tx))
    np.testing.assert_allclose(capture.csi, expected, rtol=1e-6)
    assert sum(capture.dropped.values()) == len(cells) - len(expected)


@pytest.mark.parametrize(
    "name",
    [
        "captures/intel/sample_0x1_ap.dat",
        "captures/intel/sample_0x5_64_3000.dat",
        "captures/widar3-raw/userA-1-1-1-1-r1.dat",
        "wiar/volunteer_7/csi_a1_1.dat",
    ],
)
def test_equals_csiread(real_data, name):
    capture = read(real_data / name)
    peer = csiread.Intel(str(real_data / name), *capture.csi.shape[2:], if_report=False)
    peer.read()
    np.testing.assert_array_equal(capture.csi, peer.csi)
    np.testing.assert_array_equal(capture.timestamps, peer.timestamp_low / 1e6)
    assert not capture.dropped


def test_a_real_wrap_leaves_even_steps(real_data):
    capture = read(real_data / "wiar/volunteer_8/csi_a13_15.dat")
    assert len(capture.csi) == 271
    assert np.diff(capture.timestamps)[55] == pytest.approx(0.033337)


def test_a_clock_that_stands_still_gives_no_timestamps(real_data):
    assert read(real_data / "captures/intel/log.all_csi.6.7.6.dat").timestamps is None


@pytest.mark.parametrize("rx", [1, 2, 3])
@pytest.mark.parametrize("tx", [1, 2, 3])
def test_encoded_files_read_back_here_and_in_csiread(tmp_path, rx, tx):
    csi = synthetic.random_csi(5, 30, rx, tx, limit=127)
    csi[0, -1] = -128 - 128j
    path = tmp_path / "no-extension"
    path.write_bytes(encode(csi, np.arange(5) / 30))
    capture = read(path)
    np.testing.assert_array_equal(capture.csi, csi)
    np.testing.assert_allclose(capture.times, np.arange(5) / 30, atol=1e-6)
    assert capture.subcarriers.tolist() == [*range(-28, -1, 2), *range(-1, 28, 2), 28]
    peer = csiread.Intel(str(path), rx, tx, if_report=False)
    peer.read()
    np.testing.assert_array_equal(peer.csi, csi)


@pytest.mark.parametrize("csi", [np.full((2, 30, 1, 1), 128), np.ones((2, 29, 1, 1))])
def test_encode_refuses_what_the_format_cannot_hold(csi):
    with pytest.raises(ValueError, match="must"):
        encode(csi, np.arange(2))


@pytest.mark.parametrize(("order", "chains"), [(0b00_10_01, [2, 0, 1]), (0b00_01_01, [0, 1, 2])])
def test_antennas_are_permuted_only_by_a_valid_order(order, chains):
    csi = synthetic.random_csi(30, 3, 2)
    record = bytearray(synthetic.intel_record(csi, 0))
    record[18] = order
    np.testing.assert_array_equal(parse(bytes(record)).csi[0], csi[:, chains])


@pytest.mark.parametrize("ports", [(0, 2), (2, 0), (1, 2), (2, 1)])
def test_any_two_ports_come_in_their_order(ports):
    csi = synthetic.random_csi(30, 2, 1)
    record = bytearray(synthetic.intel_record(csi, 0))
    record[18] = ports[0] | ports[1] << 2
    np.testing.assert_array_equal(parse(bytes(record)).csi[0], csi[:, np.argsort(ports)])


def test_a_payload_that_was_written_over_is_left_out():
    records = [bytearray(record) for record in synthetic.in_pieces("intel", 5)[1]]
    records[2][100:108] = b"\xff" * 8
    capture = parse(b"".join(records))
    np.testing.assert_array_equal(capture.csi, parse(b"".join(records[:2] + records[3:])).csi)
    assert capture.dropped == {"cut or damaged": 1}


def test_wide_packets_are_a_series_of_their_own():
    records = [bytearray(record) for record in synthetic.in_pieces("intel", 5)[1]]
    records[2][22] |= 0x08
    data = b"".join(records)
    assert parse(data).dropped == {"other bandwidth": 1}
    assert parse(data, ReadOptions(bandwidth=40)).subcarriers[[0, -1]].tolist() == [-58, 58]
    with pytest.raises(InputError, match=r"Choose from: 3x1 \(4\)"):
        parse(data, ReadOptions(antennas=(2, 2)))


def test_logged_frames_tell_transmitters_apart():
    senders = [synthetic.SENDER, synthetic.STRANGER, synthetic.SENDER]
    records = synthetic.in_pieces("intel", 3)[1]
    data = b"".join(
        synthetic.intel_frame_record(sender) + record
        for sender, record in zip(senders, records, strict=True)
    )
    capture = parse(data + synthetic.intel_frame_record(synthetic.SENDER)[:20])
    assert (capture.transmitter, capture.dropped) == (synthetic.SENDER, {"other transmitter": 1})
    np.testing.assert_array_equal(capture.csi, parse(b"".join(records[::2])).csi)
