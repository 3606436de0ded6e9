import numpy as np
import pytest

from csijax.captures import parse, read
from tests.captures import synthetic


@pytest.fixture
def bins():
    """A steady channel with a new phase in each packet, and parts that are often 10 or 13."""
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (60, 1))
    values = np.round((17 + 5 * np.sin(np.arange(64) / 2)) * np.exp(1j * phases))
    values[:, 27:38] = 0
    values[5, 4] = 10 + 13j
    return values


def log(bins, damaged=True):
    rows = (synthetic.uabc_row(row, n / 50, damaged) for n, row in enumerate(bins))
    return "".join(rows).encode()


def test_repair_restores_what_was_kept_and_marks_the_rest(bins):
    capture = parse(log(bins))
    truth, csi = bins[:, capture.subcarriers], capture.csi[..., 0, 0]
    np.testing.assert_array_equal(csi[~capture.estimated], truth[~capture.estimated])
    assert 0.01 < capture.estimated.mean() < 0.1
    assert np.abs(csi - truth)[capture.estimated].mean() < 1
    assert "estimates" in capture.notes[0]
    assert not capture.dropped
    np.testing.assert_allclose(capture.times, np.arange(60) / 50, atol=1e-6)


def test_an_undamaged_log_is_left_alone(bins):
    capture = parse(log(bins, damaged=False))
    np.testing.assert_array_equal(capture.csi[..., 0, 0], bins[:, capture.subcarriers])
    assert capture.estimated is None


def test_an_undamaged_row_among_damaged_ones_is_left_alone(bins):
    rows = log(bins).splitlines(keepends=True)
    rows[5] = synthetic.uabc_row(bins[5], 0.1, damaged=False).encode()
    capture = parse(b"".join(rows))
    np.testing.assert_array_equal(capture.csi[5, :, 0, 0], bins[5, capture.subcarriers])


def test_cut_and_shifted_rows_are_left_out(bins):
    bins[7] = np.roll(bins[7], 1)
    capture = parse(log(bins)[:-40])
    assert capture.dropped == {"cut or damaged": 1, "null subcarriers out of place": 1}


def test_raw_parts_are_never_taken_for_amplitudes(bins):
    capture = parse(log(bins, damaged=False).replace(b",", b".0,"))
    np.testing.assert_array_equal(capture.csi[..., 0, 0], bins[:, capture.subcarriers])


def test_a_real_log_is_smooth_after_repair(real_data):
    capture = read(real_data / "uabc/FA/s1/csi_data_1720464506.txt")
    assert capture.csi.shape[1:] == (51, 1, 1)
    assert len(capture.csi) + sum(capture.dropped.values()) == 994
    # One value out of step would swap real and imaginary parts in the rest of its row.
    steps = np.abs(np.diff(capture.csi[:, :26], axis=1))
    assert np.quantile(steps, 0.999) < 5
