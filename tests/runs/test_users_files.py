"""No command removes, overwrites or adopts what it did not write, or returns a stale score."""

import dataclasses
import shutil

import numpy as np
import pytest

import csijax
from csijax.cli.main import main
from csijax.runs.run import Run
from tests import tiny

NOTEBOOK_CELL = """
import dataclasses
from flax import nnx

class Network(nnx.Module):
    def __init__(self, channels, classes, rngs):
        self.output = nnx.Linear(channels, classes, rngs=rngs)

    def __call__(self, x):
        return self.output(pool(x))

def pool(x):
    return x.{}(axis=1)

@dataclasses.dataclass(frozen=True)
class Mine:
    def build(self, input_shape, num_classes, rngs):
        return Network(input_shape[-1], num_classes, rngs)
"""


@pytest.mark.parametrize("memory_mb", [1024, 0])
def test_repeating_a_run_keeps_what_the_user_put_there(tiny_data, tiny_folds, tmp_path, memory_mb):
    run = shutil.copytree(tiny_folds[0], tmp_path / "run")
    mine = [run / name for name in ("examples/part_0.bin", "figures/mine.svg", "fold_0/notes.txt")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    csijax.crossval(tiny_data, run, tiny.__file__, runtime=csijax.Runtime(memory_mb=memory_mb))
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_the_demo_does_not_adopt_the_user_s_data(tiny_data, tmp_path):
    shutil.copytree(tiny_data, tmp_path / "data")
    with pytest.raises(SystemExit, match="holds other files"):
        main(["demo", f"--workdir={tmp_path}"])
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_redefined_network_never_gets_the_old_one_s_score(tiny_data, tmp_path):
    notebook = {"__name__": "__main__"}

    def run(pooling, workdir):
        exec(NOTEBOOK_CELL.format(pooling), notebook)
        config = dataclasses.replace(tiny.get_config(), model=notebook["Mine"]())
        return csijax.crossval(tiny_data, workdir, config, fold=0)

    first = run("std", tmp_path)
    assert run("std", tmp_path) == first
    with pytest.raises(csijax.InputError, match="your code"):
        run("max", tmp_path)
    assert run("max", None).folds[0].history != first.folds[0].history


def test_a_changed_recipe_does_not_keep_its_name():
    default, title = csijax.load_config(), csijax.config.recipe_title
    assert title(dataclasses.replace(default, seed=3)) == "default"
    assert title(dataclasses.replace(default, max_steps=5)) == "default with max_steps=5"
    changed = csijax.config.as_config(dataclasses.replace(default, model=tiny.Tiny()))
    assert title(changed) == "default with model=Tiny()"
    assert title(tiny.get_config()) == "Tiny"


def test_data_that_is_prepared_again_during_a_run_stops_it(tiny_captures, tmp_path):
    arrays = tmp_path / "arrays"
    for capture in tiny_captures.glob("*/*_1.dat"):
        (arrays / capture.parent.name).mkdir(parents=True, exist_ok=True)
        np.save(arrays / capture.parent.name / capture.stem, csijax.read(capture).csi)

    def prepare(rate):
        return csijax.prepare(arrays, tmp_path / "data", pattern="{subject}/{label}_*", rate=rate)

    data, finish = prepare(100), Run._finish
    with pytest.MonkeyPatch.context() as patch, pytest.raises(csijax.InputError, match="again"):
        patch.setattr(Run, "_finish", lambda *given: (prepare(50), finish(*given)))
        csijax.train(data, tmp_path / "run", tiny.get_config())
    assert not list(tmp_path.glob("run/**/model.json"))
