"""FeitCSI and PicoScenes."""

import csiread
import numpy as np
import pytest

from csijax.captures import ReadOptions, parse, read
from csijax.errors import InputError
from tests.captures import synthetic
from tests.captures.synthetic import feitcsi_record, picoscenes_record

writers = pytest.mark.parametrize("write", [feitcsi_record, picoscenes_record])


def capture_of(write, csi, *arguments, **keywords):
    return b"".join(write(row, 1 + n / 100, *arguments, **keywords) for n, row in enumerate(csi))


def with_csiread(path, shape):
    peer = csiread.Picoscenes(str(path), {"CSI": list(shape)}, if_report=False)
    peer.read()
    return peer.raw["CSI"]


@writers
@pytest.mark.parametrize(
    ("bandwidth", "tones", "edge"),
    [
        *[(20, 52, 26), (20, 56, 28), (40, 114, 58), (80, 242, 122), (160, 484, 250)],
        *[(20, 242, 122), (40, 484, 244), (80, 996, 500), (160, 1992, 1012)],
    ],
)
def test_every_layout(write, bandwidth, tones, edge):
    csi = synthetic.random_csi(3, tones, 2, 2, limit=30_000)
    capture = parse(capture_of(write, csi, bandwidth))
    np.testing.assert_array_equal(capture.csi, csi)
    np.testing.assert_allclose(capture.timestamps, [1, 1.01, 1.02])
    assert capture.subcarriers.shape == (tones,)
    assert capture.subcarriers[[0, -1]].tolist() == [-edge, edge]


@writers
@pytest.mark.parametrize(("tones", "padding"), [(498, range(242, 256)), (2020, range(996, 1024))])
def test_the_padding_at_160_mhz_is_left_out(write, tones, padding):
    csi = synthetic.random_csi(2, tones, 2, 1)
    capture = parse(capture_of(write, csi, 160))
    np.testing.assert_array_equal(capture.csi, np.delete(csi, padding, axis=1))


@writers
def test_transmitters_and_layouts_are_not_mixed(write):
    usual, legacy = np.ones((56, 2, 1)), np.ones((52, 2, 1))
    stranger = write(2 * usual, 2, sender=synthetic.STRANGER)
    data = write(usual, 1) + stranger + write(legacy, 3) + write(usual, 4)
    assert parse(data).dropped == {"other transmitter": 1, "other subcarrier count": 1}
    assert (parse(data, ReadOptions(transmitter=synthetic.STRANGER)).csi == 2).all()


@pytest.mark.parametrize("version", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("card", "bandwidth", "tones"), [(0x9300, 20, 56), (0x9300, 40, 114), (0x5300, 20, 30)]
)
def test_older_cards_equal_csiread(tmp_path, version, card, bandwidth, tones):
    csi = synthetic.random_csi(3, tones, 3, 2)
    path = tmp_path / "capture.csi"
    path.write_bytes(capture_of(picoscenes_record, csi, bandwidth, card=card, version=version))
    capture, peer = read(path), with_csiread(path, csi.shape[1:])
    np.testing.assert_array_equal(capture.csi, csi)
    np.testing.assert_array_equal(capture.csi, peer["CSI"])
    np.testing.assert_array_equal(capture.subcarriers, peer["SubcarrierIndex"][0])


@pytest.mark.parametrize(
    "odd",
    [
        {"frame_version": 2},
        {"time_in_extra": True},
        {"carried": picoscenes_record(np.ones((56, 2, 1)), 9)},
    ],
    ids=["second version", "no time in RxSBasic", "a reply that carries a frame"],
)
def test_other_picoscenes_frames(odd):
    csi = synthetic.random_csi(3, 56, 2, 1)
    capture = parse(capture_of(picoscenes_record, csi, card=0x2100, **odd))
    np.testing.assert_array_equal(capture.csi, csi)
    np.testing.assert_allclose(capture.timestamps, [1, 1.01, 1.02])
    assert (capture.transmitter, capture.dropped) == (synthetic.SENDER, {})


@pytest.mark.parametrize(
    ("write", "tones", "odd", "message"),
    [
        (picoscenes_record, 56, {"card": 0x1234}, "device 0x1234"),
        (picoscenes_record, 56, {"version": 5}, "version 5"),
        (picoscenes_record, 52, {"card": 0x9300}, "52 subcarriers in 20 MHz"),
        (feitcsi_record, 60, {}, "60 subcarriers in 20 MHz"),
    ],
)
def test_what_is_unknown_is_refused(write, tones, odd, message):
    with pytest.raises(InputError, match=message):
        parse(capture_of(write, np.ones((2, tones, 2, 1)), **odd))
