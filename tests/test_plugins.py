"""Config files with code of a user's own."""

import csv
import re
import shlex
import sys
from pathlib import Path

import pytest
from absl import flags as absl_flags

import csijax
from csijax.cli.config_flags import define_config_flag, read_config
from csijax.cli.main import main
from csijax.errors import InputError

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
WITH_EPOCHS = """
import dataclasses, csijax
from {module} import EPOCHS
def get_config(): return dataclasses.replace(csijax.load_config("cnn2d"), epochs=EPOCHS)
"""
WITH_MODEL = """
import dataclasses, csijax
from flax import nnx
dataclasses.replace(csijax.load_config("cnn2d"), model={})
"""


def test_the_example_of_the_docs_trains_and_predicts(
    tiny_data, tiny_captures, tmp_path, monkeypatch, capsys
):
    recipe, loading = re.findall(r"```python\n((?:# mine|model = ).*?)```", PAGE, re.S)
    lines = re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].splitlines()
    train, predict = (shlex.split(line)[1:] for line in lines)
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(recipe, "utf-8")
    Path("data").symlink_to(tiny_data)
    main(train)
    with Path("runs/mine/predictions.csv").open() as file:
        tested = list(csv.DictReader(file))

    capsys.readouterr()
    at = predict.index("new.dat")
    predict[at : at + 1] = [str(tiny_captures / row["recording"]) for row in tested]
    main(predict)
    predicted = csv.DictReader(capsys.readouterr().out.splitlines())
    assert [row["predicted"] for row in predicted] == [row["predicted"] for row in tested]
    with pytest.raises(SystemExit, match="--config FILE"):
        main(predict[:-2])

    exec(loading, names := {"csijax": csijax})
    assert names["model"].config.model.width == 8
    Path("mine.py").write_text(recipe.replace("unit @ unit.mT", "centred @ unit.mT"), "utf-8")
    with pytest.raises(SystemExit, match=r"config\.source"):
        main(train)


@pytest.mark.parametrize("module", ["sizes", "parts.sizes"])
def test_each_file_imports_its_own_neighbours_and_their_code_counts(tmp_path, module):
    configs, before = [], list(sys.path)
    for name, code in (("a", "EPOCHS = 3"), ("b", "EPOCHS = 4"), ("c", "EPOCHS=3  # few")):
        neighbour = tmp_path / name / f"{module.replace('.', '/')}.py"
        neighbour.parent.mkdir(parents=True)
        neighbour.write_text(code)
        (tmp_path / name / "mine.py").write_text(WITH_EPOCHS.format(module=module))
        configs.append(csijax.load_config(tmp_path / name / "mine.py"))
    assert [config.epochs for config in configs] == [3, 4, 3]
    assert configs[0].source == configs[2].source != configs[1].source
    assert sys.path == before


def test_fields_of_an_own_part_are_flags_under_postponed_annotations(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from __future__ import annotations\n"
        "import dataclasses, csijax\n"
        "@dataclasses.dataclass(frozen=True)\n"
        "class Mine:\n"
        "    depth: int | None = None\n"
        "    gain: float = 1\n"
        "    def __call__(self, x): return x\n"
        "def get_config(): return dataclasses.replace(csijax.load_config(), imaging=Mine())"
    )
    flags = absl_flags.FlagValues()
    define_config_flag(flags)
    given = [f"--config={tmp_path}/mine.py", "--config.imaging.depth=2", "--config.imaging.gain=.5"]
    config = read_config(flags, flags(["csijax", *given], known_only=True)[1:])
    assert vars(config.imaging) == {"depth": 2, "gain": 0.5}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def get_config():\n    return 1 / 0", "failed in line 2: ZeroDivisionError"),
        ("import nowhere", "failed in line 1: .*No module named 'nowhere'"),
        ("def get_config(:", "SyntaxError"),
        ("import csijax\ncsijax.load_config('imgfy')", "line 2: Unknown config 'imgfy'"),
        (WITH_MODEL.format("nnx.Linear(2, 2, rngs=nnx.Rngs(0))"), "line 4: model must be an"),
        (WITH_MODEL.format("csijax.models.ImgFi"), "line 4: model must be an"),
        ("config = 1", "must define get_config"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=rf"mine\.py .*{message}"):
        csijax.load_config(tmp_path / "mine.py")
