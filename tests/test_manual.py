"""Runs each page's examples in order, as a reader would type them, with training cut short."""

import csv
import dataclasses
import re
import shlex
import shutil
from pathlib import Path

import pytest

from csijax.cli.main import main
from csijax.config import loading
from csijax.datasets.simulator import simulate, simulate_session

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"(<!-- not run -->\n)?```(sh|python)\n(.*?)```", re.S)


@pytest.fixture
def follow(tiny_config, tmp_path, monkeypatch, capsys):
    """A function that runs a page, and gives what each of its examples printed."""
    monkeypatch.chdir(tmp_path)
    load = loading.load_definition

    def load_shortened(*arguments):
        config, path = load(*arguments)
        return dataclasses.replace(config, max_steps=tiny_config.max_steps), path

    monkeypatch.setattr(loading, "load_definition", load_shortened)

    def run(page):
        names, printed = {}, []
        for skipped, language, text in EXAMPLE.findall((ROOT / page).read_text("utf-8")):
            if skipped:
                continue
            if file := re.match(r"# (\w+\.py)\n", text):
                Path(file[1]).write_text(text, "utf-8")
            elif language == "python":
                exec(text, names)
            else:
                for line in text.replace("\\\n", "").splitlines():
                    program, *words = shlex.split(line, comments=True)
                    assert program == "csijax"
                    main(words)
            printed.append(capsys.readouterr().out)
        return printed

    return run


def test_the_tutorial_leads_to_a_report_a_model_and_a_label(follow):
    (row,) = csv.DictReader(follow("docs/tutorial.md")[-1].splitlines())
    assert (row["recording"], row["predicted"]) == ("new.dat", "walk")
    assert 1 / 3 < float(row["confidence"]) <= 1
    assert "held out of training" in Path("run/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("page", "leaves"),
    [
        ("README.md", "notebook/report.html"),
        ("docs/data.md", "windows/csijax-dataset.json"),
        ("docs/training.md", "runs/who/report.html"),
        ("docs/evaluation.md", "comparison/comparison.html"),
        ("docs/deployment.md", "exported/model.jax"),
        ("docs/extending.md", "runs/mine/model/model.json"),
        ("docs/scaling.md", "runs/a/report.html"),
    ],
)
def test_the_examples_run(page, leaves, follow, tiny_captures, tiny_run):
    shutil.copytree(tiny_captures, "captures")
    shutil.copy(tiny_captures / "person4/walk_1.dat", "new.dat")
    pattern = "{subject}/{label}_{repetition}.dat"
    main(["prepare", "captures", "--pattern", pattern, "--out", "data"])
    if "deployment" in page:
        shutil.copytree(tiny_run, "run")
        simulate("annas_captures", people=1, activities=3, repetitions=3, seed=1)
        Path("day.dat").write_bytes(simulate_session(["walk", "wave"], pause=5)[0])
    follow(page)
    assert Path(leaves).exists()
