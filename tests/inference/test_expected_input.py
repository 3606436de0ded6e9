import dataclasses

import msgspec
import numpy as np
import pytest

from csijax import Capture, InputError
from csijax.datasets import prepare
from csijax.inference.expected_input import CaptureKind, ExpectedInput
from csijax.inference.receivers import group_files, receiver_mark
from csijax.inference.value_range import ValueRange
from csijax.signals.examples import Windows
from csijax.signals.features import Motion


def capture(format="esp32", subcarriers=range(-26, 27), rx=1, rate=50, seconds=4, phase=True):
    shape = (round(rate * seconds) + 1, len(subcarriers), rx, 1)
    csi = np.random.default_rng(0).uniform(300, 1300, shape).astype(np.float32)
    return Capture(csi * 1j if phase else csi, np.array(subcarriers), None, format, rate=rate)


def trained_on(one):
    return ExpectedInput([""], "", [[CaptureKind.of(one)]], 50, (48, 52), None, 4, {}, False)


def test_a_capture_like_those_of_training_is_untouched():
    like = capture(rate=46)
    assert trained_on(capture()).conform([like])[0] is like
    assert not list(trained_on(capture()).cautions(like))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (capture("atheros"), "atheros, 1 rx"),
        (capture(rx=2), "2 rx"),
        (capture(subcarriers=range(-20, 21)), "41 subcarriers"),
        (capture(subcarriers=range(-58, 59)), "117 subcarriers"),
        (capture("csv", phase=False), "amplitudes"),
    ],
)
def test_a_refusal_names_both_kinds(other, words):
    expected = trained_on(capture())
    with pytest.raises(InputError, match=rf"{words}.*trained on \(esp32, 1 rx × 1 tx, 53 sub"):
        expected.conform([other])
    assert expected.conform([other], other_hardware=True)[0] is other


def test_what_training_lacked_is_dropped():
    wider = capture(subcarriers=range(-28, 29))
    (fitted,) = trained_on(capture()).conform([wider])
    np.testing.assert_array_equal(fitted.csi, wider.csi[:, 2:-2])
    (fitted,) = trained_on(capture("csv", phase=False)).conform([capture()])
    np.testing.assert_array_equal(fitted.csi, np.abs(capture().csi))


def test_resampling_picks_packets_and_warns_only_of_a_lower_rate():
    expected, fast, slow = trained_on(capture()), capture(rate=200), capture(rate=40)
    np.testing.assert_array_equal(expected.conform([fast])[0].csi, fast.csi[::4])
    np.testing.assert_array_equal(expected.conform([slow])[0].csi[::5], slow.csi[::4])
    assert not list(expected.cautions(fast))
    assert "40 packets a second" in next(expected.cautions(slow))
    assert "events" in next(expected.cautions(capture(seconds=30)))


@pytest.mark.parametrize(
    ("trained", "usable", "unusable"), [(30, 24, 20), (200, 100, 70), (1000, 500, 100)]
)
def test_a_rate_at_which_accuracy_collapses_is_refused(trained, usable, unusable):
    expected = dataclasses.replace(trained_on(capture()), rate=trained, rate_range=[trained] * 2)
    assert len(expected.conform([capture(rate=usable)])[0].csi) == 4 * trained + 1
    with pytest.raises(InputError, match=f"{unusable} packets a second"):
        expected.conform([capture(rate=unusable)], other_hardware=True)


LINEAR = capture("table", phase=False)
EARLIER = trained_on(LINEAR)  # as a stored model without a record of its values
MEASURED = dataclasses.replace(EARLIER, values=[ValueRange.of([LINEAR])])


def changed(function):
    return dataclasses.replace(LINEAR, csi=function(LINEAR.csi))


@pytest.mark.parametrize("expected", [EARLIER, MEASURED])
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: (x - x.mean(axis=0)) / x.std(axis=0), "z-scores"),
        (lambda x: 20 * np.log10(x) - 120, "dBm"),
        (lambda x: (x - x.min()) / np.ptp(x), "from 0 to 1"),
        (lambda x: 10 * np.log10(x), "decibels"),
    ],
)
def test_values_of_another_kind_are_refused(expected, function, words):
    other = changed(function)
    assert expected.conform([LINEAR])[0] is LINEAR
    with pytest.raises(InputError, match=words):
        expected.conform([other])
    assert expected.conform([other], other_hardware=True)[0] is other
    trained_so = dataclasses.replace(expected, values=[ValueRange.of([other])])
    assert trained_so.conform([other])[0] is other
    with pytest.raises(InputError):
        trained_so.conform([LINEAR])


@pytest.mark.parametrize(
    "function", [lambda x: 20 * np.log10(x), lambda x: x / 1e3, lambda x: 9 * x]
)
@pytest.mark.parametrize("name", ["mean", "network/centre"])
def test_decibels_and_another_gain_are_converted(function, name):
    weights = {"mean": np.zeros(53), name: LINEAR.csi.mean(axis=0)}
    assert EARLIER.with_weights(Motion(), weights) is EARLIER
    for expected in (MEASURED, EARLIER.with_weights(Windows(), weights)):
        (converted,) = expected.conform([changed(function)])
        np.testing.assert_allclose(converted.csi, LINEAR.csi, rtol=0.01)
        assert converted.csi.dtype == np.float32


def test_a_clock_that_jumps_a_year_does_not_change_the_rate():
    jumped = dataclasses.replace(capture(), timestamps=np.r_[np.arange(200) / 50, 3e7])
    np.testing.assert_array_equal(trained_on(capture()).conform([jumped])[0].csi, jumped.csi[:-1])


def test_a_fold_accepts_its_test_recordings_but_takes_its_rate_from_training(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for person, rate, width in (("a", 50, 8), ("b", 20, 9)):
        times, csi = np.arange(100) / rate, rng.uniform(1, 9, (100, width))
        np.savez(tmp_path / f"in/{person}_walk.npz", csi=csi, timestamps=times)
    dataset = prepare(tmp_path / "in", tmp_path / "data", pattern="{subject}_{label}.npz")
    (tested,) = dataset.load(1)
    stored = msgspec.json.decode(msgspec.json.encode(ExpectedInput.of(dataset, [0], [1])))
    assert stored["rate"] == pytest.approx(50)
    assert msgspec.convert(stored, ExpectedInput).conform([tested])[0] is tested
    with pytest.raises(InputError, match="9 subcarriers"):
        ExpectedInput.of(dataset, [0]).conform([tested])


def test_receivers_are_told_from_trials_in_any_order():
    assert receiver_mark(["anna/walk-1-r1.dat", "anna/walk-2-r1.dat"], "1") == "r"
    files = ["w-2-r2.dat", "w-1-r1.dat", "w-2-r1.dat", "lone-r1.dat", "w-1-r2.dat"]
    assert group_files(files, ["1", "2"], "r") == [
        ["w-2-r1.dat", "w-2-r2.dat"],
        ["w-1-r1.dat", "w-1-r2.dat"],
        ["lone-r1.dat"],
    ]
    assert group_files(["x", "y"], ["left", "right"], "") == [["x", "y"]]
    with pytest.raises(InputError, match="do not tell"):
        group_files(["1-1", "1-2", "2-1", "2-2"], ["1", "2"], "")


def test_a_missing_receiver_is_refused():
    two = dataclasses.replace(trained_on(capture()), receivers=["1", "2"])
    with pytest.raises(InputError, match="receivers 1, 2, and this recording has 1"):
        two.conform([capture()])
