import csiread
import numpy as np
import pytest

from csijax.captures import ReadOptions, parse, read
from tests.captures import synthetic


def test_real_capture_has_csireads_values_in_the_official_order(real_data):
    path = real_data / "captures/atheros/ath_csi_1.dat"
    capture = read(path)
    peer = csiread.Atheros(str(path), 3, 2, if_report=False)
    peer.read()
    np.testing.assert_array_equal(capture.csi, peer.csi.reshape(401, 56, 2, 3).swapaxes(2, 3))
    np.testing.assert_array_equal(capture.timestamps, peer.timestamp / 1e6)
    assert capture.transmitter == "04:f0:21:2c:79:37"


@pytest.mark.parametrize(("order", "lead"), [("<", b""), (">", b""), ("<", b"\0"), (">", b"\xff")])
@pytest.mark.parametrize("shape", [(56, 1, 1), (56, 3, 2), (114, 1, 1), (114, 3, 3)])
def test_every_shape_in_either_byte_order(order, lead, shape):
    csi = synthetic.random_csi(3, *shape, limit=511)
    csi[-1, -1] = -512 - 512j
    records = [synthetic.atheros_record(csi[n], n / 10, order, frame_bytes=0) for n in range(3)]
    capture = parse(lead + b"".join(records))
    np.testing.assert_array_equal(capture.csi, csi)
    assert capture.subcarriers[-1] == {56: 28, 114: 58}[shape[0]]
    assert capture.timestamps.tolist() == [0, 0.1, 0.2]
    assert not capture.dropped


def test_an_untidy_capture_is_accounted_for():
    csi = synthetic.random_csi(56, 2, 1)
    data = b"".join(
        [
            synthetic.atheros_record(None, 0.0),
            synthetic.atheros_record(csi, 0.1),
            synthetic.atheros_record(-csi, 0.2, sender=synthetic.STRANGER),
            synthetic.atheros_record(-csi, 0.3, error=1),
            synthetic.atheros_record(csi[:, :1], 0.4),
            synthetic.atheros_record(csi, 0.5),
        ]
    )
    capture = parse(data)
    np.testing.assert_array_equal(capture.csi, [csi, csi])
    reasons = ["no CSI", "other transmitter", "receive error", "other antenna count"]
    assert capture.dropped == dict.fromkeys(reasons, 1)
    stranger = parse(data, ReadOptions(transmitter=synthetic.STRANGER.upper()))
    np.testing.assert_array_equal(stranger.csi, [-csi])
