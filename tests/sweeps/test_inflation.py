import json
import re

import pytest

from csijax.cli.main import main
from csijax.datasets import Dataset
from csijax.sweeps import sweep
from csijax.sweeps.inflation import SPLITS
from tests.quick_recipe import QUICK_RECIPE


def test_inflation_is_each_splits_gain_over_held_out_people(
    tiny_data, tmp_path, capsys, monkeypatch
):
    command = ["inflation", f"--data={tiny_data}", f"--workdir={tmp_path}"]
    command += [f"--config={QUICK_RECIPE}", "--fold=0"]
    main(command)
    printed = capsys.readouterr().out
    results = {
        (run := json.loads(file.read_text()))["split"]: run
        for file in tmp_path.glob("*/*/*/results.json")
    }
    assert [results[split]["planned_folds"] for split in SPLITS] == [4, 4, 4]
    for split in SPLITS:
        shown = re.search(rf"^\| {split} +\|(.*)\|$", printed, re.M)[1].split("|")
        is_leaky = split != "subject"
        for unit, score, gain in (("per_example", *shown[:2]), ("per_recording", *shown[2:4])):
            own, honest = (100 * results[name][unit]["macro_f1"] for name in (split, "subject"))
            assert score.strip() == f"{own:.1f}" + "†" * is_leaky
            assert float(gain.strip() or 0) == pytest.approx(own - honest, abs=0.11)
        assert int(shown[4]) == len(results[split]["people_on_both_sides"])
    assert "SIMULATED" in printed.splitlines()[0]

    monkeypatch.delattr(sweep, "train_all")
    main(command)
    assert capsys.readouterr().out == printed


def test_one_person_cannot_show_inflation(tiny_data, tmp_path):
    person = Dataset(tiny_data).recordings[0].subject
    flags = [f"--data={tiny_data}", f"--workdir={tmp_path}/i", f"--select=subject={person}"]
    with pytest.raises(SystemExit, match="at least 2 people"):
        main(["inflation", *flags])
    assert not (tmp_path / "i").exists()
