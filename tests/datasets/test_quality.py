import dataclasses
from pathlib import Path

import numpy as np
import pytest

from csijax import Dataset, crossval, prepare, read
from csijax.captures import Capture
from csijax.cli.main import main
from csijax.datasets.quality import describe_invisible, measure_quality, motion_by
from csijax.reporting.descriptions import describe_dataset
from tests.datasets.files import amplitudes
from tests.quick_recipe import QUICK_RECIPE

INVISIBLE = "No motion is visible"


def capture(swing=0.0, seed=0, packets=200, hertz=2.5):
    """At 50 Hz, with white noise. From the middle on, the channel swings by `swing`."""
    times = np.arange(packets) / 50
    wave = swing * np.sin(2 * np.pi * hertz * times) * (times > times[-1] / 2)
    csi = amplitudes(packets, seed) + wave[:, None] * np.cos(np.pi * np.arange(52) / 52)
    return Capture(np.float32(csi)[..., None, None], np.arange(52), times, "array")


def test_twice_the_swing_is_six_decibels_more_at_any_gain():
    still, weak, strong = (measure_quality([capture(swing)]).motion for swing in (0, 3, 6))
    assert still < 4 < 8 < weak
    assert strong - weak == pytest.approx(6, abs=0.7)
    louder = dataclasses.replace(capture(3), csi=100 * capture(3).csi)
    assert measure_quality([capture(), louder]).motion == pytest.approx(weak, abs=0.11)


def test_spikes_are_named_and_are_no_motion():
    spiky = capture()
    spiky.csi[20::25, :20] *= 4
    quality = measure_quality([spiky])
    assert quality.faults == ["spikes"] and quality.motion < 4


def test_what_cannot_be_measured_is_not_called_still():
    assert measure_quality([capture(packets=12)]).motion is None
    assert measure_quality([capture(5, packets=90_000)]).motion is None
    assert measure_quality([dataclasses.replace(capture(), quantity="velocity")]) is None


def test_five_recordings_are_enough_to_say_that_nothing_is_visible(tmp_path, capsys):
    def inspect(swing):
        for seed, label in enumerate(["still", "still", "walk", "walk", "walk"]):
            made = capture(swing * (label == "walk"), seed)
            times = 1.7e9 + made.times + 1.0 * (made.times > 1)
            np.savez(tmp_path / f"{label}_{seed}.npz", csi=made.csi[..., 0, 0], timestamps=times)
        main(["inspect", str(tmp_path), "--pattern={label}_*.npz"])
        return capsys.readouterr().out

    printed = inspect(0)
    assert INVISIBLE in printed
    assert f"{1 / 4.98:.2%} of the time" in printed
    assert "none in any of the 5 recordings" in printed
    assert INVISIBLE not in inspect(4)


def test_a_sample_covers_every_class_and_person_and_a_report_repeats_the_verdict():
    labels, people = np.repeat([0, 1, 1, 1, 1, 2], 12), np.tile([0, 1, 2], 24)
    data = Dataset.from_arrays([capture(0, seed, 80) for seed in range(72)], labels, people)
    checked = [entry.recording for entry in data.index.entries if entry.quality]
    assert (len(checked), len({(r.subject, r.label) for r in checked})) == (24, 9)
    assert INVISIBLE in str(crossval(data, config=QUICK_RECIPE))


def test_a_few_movements_among_still_recordings_are_visible():
    data = Dataset.from_arrays([capture(4 * (seed < 2), seed) for seed in range(8)], ["any"] * 8)
    assert motion_by(data.index.entries, "label")["any"] < 4
    assert not describe_invisible(data.index.entries)


def test_an_older_dataset_has_no_verdict():
    data = Dataset(Path(__file__).parents[1] / "stored/1/data")
    assert "quality" not in (data.path / "csijax-dataset.json").read_text()
    assert "motion" not in describe_dataset(data.index)
    assert not describe_invisible(data.index.entries)


def test_a_real_set_up_that_sees_nothing_is_told_from_one_that_does(real_data, tmp_path):
    blind = prepare(real_data / "switching/p1", tmp_path / "a", pattern="{label}_*.csv")
    assert describe_invisible(blind.index.entries)
    crowd = prepare(real_data / "crowd/A", tmp_path / "b", pattern="{label}.dat", window=2)
    decibels = motion_by(crowd.index.entries, "label")
    assert decibels.pop("0") < 8 < min(decibels.values())
    for path in sorted(real_data.glob("two-rooms/*/p1/[rw][ua][nl]*_1.dat")):  # run and walk
        decibels[path] = measure_quality([read(path)]).motion
    assert len(decibels) > 3 and min(decibels.values()) > 8
