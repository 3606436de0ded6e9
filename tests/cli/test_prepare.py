import dataclasses

import numpy as np
import pytest

from csijax.captures import ReadOptions
from csijax.cli.main import main
from csijax.datasets import Dataset
from tests.datasets.files import write_amplitudes, write_captures


def test_it_lists_what_it_left_out_and_ends_with_the_table(tmp_path, capsys):
    source = write_captures(tmp_path / "in", "ann/sit.dat", "bob/sit.dat", "stray.dat")
    main(["prepare", str(source), f"--out={tmp_path}/data", "--pattern={subject}/{label}.dat"])
    printed = capsys.readouterr()
    assert "stray.dat" in printed.err
    assert printed.out.split()[-11:] == ["ann", "bob", "total", "sit", *"112", "total", *"112"]


def test_read_options_and_the_rate_reach_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = write_amplitudes(tmp_path, "in/ann/sit.csv")
    flags = ["--pattern={subject}/{label}.csv", "--columns=2:6", "--rate=25", "--antennas=1x1"]
    main(["prepare", "in", "--out=data", *flags])
    (capture,) = Dataset("data").load(0)
    np.testing.assert_array_equal(capture.csi[..., 0, 0], values[:, 2:6])
    assert capture.rate == 25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out=data"], "Expected one path"),
        (["."], "--out DATA"),
        (["absent", "--out=data", "--dataset=wiar"], "absent does not exist"),
        ([".", "--out=data", "--dataset=wiar"], "holds no file"),
        ([".", "--out=data", "--dataset=wiar", "--antennas=three"], "RXxTX"),
    ],
)
def test_bad_input_is_a_message_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main(["prepare", *arguments])
    assert not list(tmp_path.iterdir())


def test_every_read_option_has_a_flag(capsys):
    main(["prepare", "--help"])
    text = capsys.readouterr().out
    assert [f.name for f in dataclasses.fields(ReadOptions) if f"--{f.name}:" not in text] == []


def test_trim_keeps_the_movement_and_leaves_a_still_recording_whole(tmp_path, capsys):
    times = np.arange(1200)[:, None] / 100
    swing = 10 * np.sin(2 * np.pi * 3 * times + np.arange(30) / 3) * (abs(times - 6) < 1)
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 1200, 30))
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in/ann_moving.npy", 50 + noise[0] + swing)
    np.save(tmp_path / "in/ann_still.npy", 50 + noise[1])
    flags = ["--pattern={subject}_{label}.npy", "--rate=100", "--trim"]
    main(["prepare", f"{tmp_path}/in", f"--out={tmp_path}/data", *flags])
    data = Dataset(tmp_path / "data")
    (moving,), (still,) = data.load(0), data.load(1)
    assert 4 < moving.timestamps[0] < 5 and 7 < moving.timestamps[-1] < 8
    assert len(still.csi) == 1200
    assert data.index.trimmed
    assert "Trimmed 1 of 2" in capsys.readouterr().err
