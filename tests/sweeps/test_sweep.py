"""Sweeps. Most of their runs are made up, so that any grid is quick."""

import csv
import dataclasses
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from csijax import crossval, train
from csijax.cli.main import main
from csijax.cli.sweep import print_table
from csijax.config import describe
from csijax.datasets import Dataset
from csijax.errors import InputError
from csijax.grids import Column, Grid, Protocol, Row, load_grid, rows_of
from csijax.sweeps.cells import plan_cells
from csijax.sweeps.sweep import sweep
from tests import quick_recipe
from tests.reporting.made_up import made_up_run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def started(monkeypatch, tiny_data):
    """The config, folder and options of each run that a sweep starts."""
    calls, fingerprint = [], Dataset(tiny_data).fingerprint

    def run(experiments, root, *_):
        for folder, one in experiments.items():
            options = {"split": one.split, "folds": one.folds, "holdout": one.is_holdout}
            calls.append((one.config, root / folder, options))
            made_up_run(
                root / folder,
                **options,
                finished=None if one.fold is None else [one.fold],
                seed=one.config.seed,
                config=describe(one.config),
                data_fingerprint=fingerprint,
            )

    monkeypatch.setattr("csijax.sweeps.sweep._run_together", run)
    return calls


@pytest.fixture
def command(tiny_data, tmp_path, capsys, started):
    """Runs `csijax sweep`, and returns what it prints and the lines of table.csv."""

    def run(flags):
        main(["sweep", f"--data={tiny_data}", f"--workdir={tmp_path}/s", *shlex.split(flags)])
        with (tmp_path / "s/table.csv").open(encoding="utf-8") as file:
            return capsys.readouterr().out, list(csv.DictReader(file))

    return run


def results_of(workdir, record):
    folders = record["folders"].split()
    return [json.loads((workdir / folder / "results.json").read_text()) for folder in folders]


def test_flags_span_configs_methods_splits_and_seeds(command, started, tmp_path):
    printed, records = command(
        "--config imgfi,cnn1d --method rp,gasf --split subject --split random-recording "
        "--seeds 0,1 --config.imaging.size=32 --config.epochs=2"
    )
    assert [
        (c.name, c.imaging and (c.imaging.method, c.imaging.size), c.epochs, how["split"], c.seed)
        for c, _, how in started
    ] == [
        (name, imaging, 2, split, seed)
        for name, imaging in [("imgfi", ("rp", 32)), ("imgfi", ("gasf", 32)), ("cnn1d", None)]
        for split in ("subject", "random-recording")
        for seed in (0, 1)
    ]
    assert len(records) == 6
    for record in records:
        scores = [100 * run["macro_f1"] for run in results_of(tmp_path / "s", record)]
        mean, spread = np.mean(scores), np.std(scores, ddof=1)
        assert [float(record[key]) for key in ("score", "spread", "ms_per_step")] == pytest.approx(
            [mean, spread, 4.25], abs=1e-4
        )
        mark = " " if record["split"] == "subject" else "†"
        assert f"{mean:.1f} ± {spread:.1f}{mark}" in printed
        assert rf"{mean:.1f} $\pm$ {spread:.1f}" in (tmp_path / "s/table.tex").read_text("utf-8")
    assert "† LEAKY" in printed
    assert "imaging.size 224 → 32" in printed


def test_one_seed_spreads_over_folds_and_one_fold_not_at_all(command, tmp_path):
    _, (record,) = command("--config cnn2d --metric accuracy --folds 2")
    (results,) = results_of(tmp_path / "s", record)
    folds = [100 * fold["accuracy"] for fold in results["folds"]]
    assert float(record["spread"]) == pytest.approx(np.std(folds, ddof=1), abs=1e-4)
    assert (record["spread_over"], record["folds"]) == ("folds", "2")
    _, (record,) = command("--config cnn2d --protocol train")
    assert (record["spread"], record["protocol"]) == ("", "one 60/20/20 split")


def test_a_sweep_runs_only_what_is_missing(command, started):
    first, records = command("--config cnn2d,cnn1d --only cnn1d")
    assert [record["status"] for record in records] == ["not run", "done"]
    assert command("--config cnn2d,cnn1d --norun")[0] == first
    command("--config cnn2d,cnn1d")
    command("--config cnn1d --seeds 0,1")
    assert [(config.name, config.seed) for config, _, _ in started] == [
        *(("cnn1d", 0), ("cnn2d", 0), ("cnn1d", 1))
    ]
    (started[0][1] / "results.json").write_text("{")
    assert command("--config cnn1d")[1][0]["status"] == "done"
    assert len(started) == 4


def test_a_partial_cell_says_what_it_rests_on(command):
    command("--config cnn2d --fold 1")
    assert "only fold 2 of 4" in command("--config cnn2d --fold 2 --norun")[0]
    _, (record,) = command("--config cnn2d --seeds 0,1 --norun")
    assert record["status"] == "unfinished"
    assert record["remarks"] == "1 of 2 seeds; only fold 2 of 4"


class Unlucky(quick_recipe.NearestMean):
    def fit(self, *_):
        raise InputError("Unlucky.")


def test_a_failed_run_is_marked_and_the_others_go_on(tiny_data, tmp_path):
    good = quick_recipe.get_config()
    grid = Grid(rows=[Row(dataclasses.replace(good, model=Unlucky()), "bad"), Row(good, "good")])
    records = sweep(tiny_data, tmp_path, grid)
    assert [(r["status"], r["reason"]) for r in records] == [("failed", "Unlucky."), ("done", "")]
    with pytest.raises(SystemExit, match="some runs failed"):
        print_table(tmp_path, records)


def test_runs_that_train_together_equal_runs_alone(tiny_data, tmp_path):
    columns = [Column("subject"), Column("random-example", protocol=Protocol("train"))]
    grid = Grid(rows=[Row(quick_recipe.QUICK_RECIPE)], columns=columns, seeds=[1, 2])
    config = dataclasses.replace(quick_recipe.get_config(), seed=2)
    by_person, leaky = (results_of(tmp_path, r)[1] for r in sweep(tiny_data, tmp_path, grid))
    assert by_person["confusion"] == crossval(tiny_data, config=config)["confusion"]
    assert leaky["confusion"] == train(tiny_data, None, config, split="random-example")["confusion"]


def test_the_grid_file_of_the_docs_runs_whole_and_reduced(command, started, tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    (tmp_path / "grid.py").write_text(re.search(r"```python\n(# my_grid.*?)```", page, re.S)[1])
    printed, _ = command(f"--grid {tmp_path}/grid.py --reduced")
    assert re.search(r"ImgFi .* 98\.9 .*imaging\.size 224 → 64.*only fold 1 of", printed)
    reduced = len(started)
    command(f"--grid {tmp_path}/grid.py")
    again = {(config.name, config.imaging.size) for config, _, _ in started[reduced:]}
    assert again == {("imgfi", 224)}


def test_columns_that_differ_in_what_they_count_share_a_run(started, tiny_data, tmp_path):
    columns = [Column("subject"), Column("subject", "right", metric="accuracy"), Column(None, "x")]
    rows = [Row("cnn2d", published={"x": "> 87"}), Row("cnn1d", not_run="needs a GPU")]
    records = sweep(tiny_data, tmp_path, Grid(rows=rows, columns=columns))
    assert len(started) == 1
    (results,) = results_of(tmp_path, records[1])
    assert records[1]["score"] == pytest.approx(100 * results["accuracy"], abs=1e-4)
    assert re.search(r"> 87.*\n.*not run.*needs a GPU", (tmp_path / "table.md").read_text("utf-8"))


def test_edited_code_and_functions_of_one_name_never_share_a_run(tmp_path):
    def folders(recipe, function):
        (tmp_path / "mine.py").write_text(f"from csijax.configs.cnn2d import get_config\n{recipe}")
        (tmp_path / "grid.py").write_text(
            "from csijax.grids import Grid, Row\n"
            "def get_grid(): return Grid(rows=[Row('cnn2d'), Row('mine.py'), "
            "Row('cnn2d', 'a', changes={'imaging': lambda x: x}), "
            f"Row('cnn2d', 'b', changes={{'imaging': lambda x: {function}}})])"
        )
        return [cell.jobs[0].folder for cell in plan_cells(load_grid(tmp_path / "grid.py"), {}, 0)]

    first = folders("", "-x")
    assert len(set(first)) == 4
    assert folders("# a comment", "-x") == first
    assert list(np.equal(folders("x = 1", "-x"), first)) == [True, False, True, True]
    assert list(np.equal(folders("", "2 * x"), first)) == [True, True, True, False]


def test_any_label_gives_a_folder_of_its_own_within_the_sweep():
    config = Row("cnn2d").own_config()
    rows = [Row(config, label) for label in ("../up", "a/b", "a b", "走路", "跑步", "x" * 999, ".")]
    folders = [Path(cell.jobs[0].folder) for cell in plan_cells(Grid(rows=rows), {}, False)]
    assert len(set(folders)) == len(rows)
    assert all(re.fullmatch(r"\w[\w.]{,200}/subject/seed_0", str(folder)) for folder in folders)


def test_a_folder_of_other_data_or_other_files_is_refused(command, tiny_data, tmp_path):
    command("--config cnn2d")
    people = sorted({recording.subject for recording in Dataset(tiny_data).recordings})
    with pytest.raises(SystemExit, match="whose selection differs"):
        command(f"--config cnn2d --select subject={','.join(people[:3])}")
    with pytest.raises(InputError, match="holds other files"):
        sweep(tiny_data, tmp_path, Grid(rows=[Row("cnn2d")]))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Give either --grid"),
        ("--grid moshiri --method rp", "Give either --grid"),
        ("--grid moshri", "Did you mean 'moshiri'"),
        ("--grid moshiri --metric macro_f1", "published figures are accuracy"),
        ("--config cnn2d,imgfy", "Did you mean 'imgfi'"),
        ("--config cnn2d,cnn2d", "Two rows are named 'cnn2d'"),
        ("--config imgfi --method rp,gsaf", "Did you mean 'gasf'"),
        ("--config cnn1d --method rp", "None of these configs makes images"),
        ("--config cnn2d --only cnn3d", "Did you mean 'cnn2d'"),
        ("--config cnn2d --split subjcet", "subjcet"),
        ("--config cnn2d --split subject,random-example", "own --split"),
        ("--config cnn2d --seeds 0,x", "whole numbers"),
        ("--config cnn2d --seeds 1,1", "given twice"),
        ("--config cnn2d --seeds 1 --config.seed=2", "Use --seeds"),
        ("--config cnn2d --protocol train --folds 3", "has no folds"),
        ("--config cnn2d --folds 1", "at least 2"),
        ("--config cnn2d --folds 3 --fold 3", "from 0 to 2"),
        ("--config cnn2d --config.epoch=2", "Did you mean 'epochs'"),
        (f"--config cnn2d --seeds {','.join(map(str, range(10_001)))}", "at most 10000 runs"),
    ],
    ids=lambda text: text[:50],
)
def test_bad_flags_stop_before_anything_is_written(command, tmp_path, flags, message):
    with pytest.raises(SystemExit, match=message):
        command(flags)
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize("name", [file.stem for file in ROOT.glob("csijax/grids/[!_]*.py")])
@pytest.mark.parametrize("reduced", [False, True])
def test_every_shipped_grid_gives_its_table_without_data(tmp_path, name, reduced):
    records = sweep(None, tmp_path, name, reduced=reduced, run=False)
    table = (tmp_path / "table.md").read_text("utf-8")
    figures = [record["published"] for record in records if record["published"] is not None]
    assert figures
    assert all(str(figure) in table for figure in figures)


def test_python_builds_the_same_grid_as_flags(command, tiny_data, tmp_path):
    printed, _ = command("--config imgfi --method rp,mtf --folds 2")
    grid = Grid(rows=rows_of(["imgfi"], ["rp", "mtf"]), protocol=Protocol(folds=2))
    sweep(tiny_data, tmp_path / "python", grid)
    assert (tmp_path / "python/table.md").read_text("utf-8") == printed
