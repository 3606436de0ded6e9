"""Interruptions and damage, each followed by the same command again."""

import contextlib
import dataclasses
import json
import resource
import shutil
import signal

import pytest

import csijax
from csijax.cli.main import main
from csijax.errors import InputError
from csijax.runs.folder import FitKey, RunFolder
from csijax.training import loop
from csijax.training.checkpoints import Checkpoints
from csijax.training.progress import Progress
from csijax.training.runtime import Runtime
from tests import tiny
from tests.tiny import outcome

CONFIG = csijax.load_config(tiny.__file__)


def first_fold(data, workdir, **runtime):
    """Takes one step at a time, so that a run can be stopped at any."""
    runtime = Runtime(steps_per_dispatch=1, **runtime)
    return csijax.crossval(data, workdir, CONFIG, fold=0, runtime=runtime)


def interrupt(data, workdir, step):
    """Presses Ctrl-C at this step."""

    def add(self, steps):
        self._done += steps
        if self._skipped + self._done == step:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Progress, "add", add)
            first_fold(data, workdir)
    finally:
        signal.signal(signal.SIGINT, before)


def saved_steps(workdir):
    return sorted(int(path.name) for path in workdir.glob("fold_0/checkpoints/*"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def without_room(write):
    return files_of_at_most(50)(write)


@pytest.fixture(scope="module")
def undisturbed(tiny_data, tmp_path_factory):
    first_fold(tiny_data, workdir := tmp_path_factory.mktemp("undisturbed"))
    return outcome(workdir)


@pytest.fixture(scope="module")
def twice_interrupted(tiny_data, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("interrupted")
    for step in (3, 8):
        interrupt(tiny_data, workdir, step)
    return workdir


@pytest.fixture
def stopped(twice_interrupted, tmp_path):
    return shutil.copytree(twice_interrupted, tmp_path / "stopped")


@pytest.fixture
def finished(tiny_folds, tmp_path):
    return shutil.copytree(tiny_folds[0], tmp_path / "finished")


def test_ctrl_c_saves_and_the_run_ends_with_the_same_bits(tiny_data, undisturbed, stopped, said):
    assert saved_steps(stopped) == [3, 8]
    first_fold(tiny_data, stopped)
    assert "continuing from step 8" in said()
    assert outcome(stopped) == undisturbed


@pytest.mark.parametrize("damage", ["bit", "empty", "notes", "gone"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(
    tiny_data, undisturbed, stopped, said, damage
):
    newest = stopped / "fold_0/checkpoints/8"
    data = [file for file in newest.glob("state/**/d/*") if file.is_file()]
    if damage == "bit":
        for file in data:
            flip_a_bit(file)
    elif damage == "empty":
        for file in data:
            file.write_bytes(b"")
    elif damage == "notes":
        notes = newest / "_CHECKPOINT_METADATA"
        notes.write_text(notes.read_text().replace('"loss": ', '"loss": 1'))
    else:
        shutil.rmtree(newest / "state")
    first_fold(tiny_data, stopped)
    assert f"{newest} is damaged" in said() and "continuing from step 3" in said()
    assert outcome(stopped) == undisturbed


def test_a_kill_during_a_save_leaves_nothing_behind(tiny_data, undisturbed, stopped):
    folder = stopped / "fold_0/checkpoints"
    (folder / "8").rename(folder / "16.orbax-checkpoint-tmp")
    (folder / "mine").mkdir()
    interrupt(tiny_data, stopped, 10)
    (folder / "mine").rmdir()
    assert saved_steps(stopped) == [3, 10]
    first_fold(tiny_data, stopped)
    assert outcome(stopped) == undisturbed


def test_finished_folds_of_a_moved_run_are_kept(tiny_data, tiny_folds, finished, monkeypatch):
    data = shutil.copytree(tiny_data, finished.parent / "data")
    (finished / "results.json").unlink()
    monkeypatch.delattr(loop.Loop, "run")
    assert csijax.crossval(data, finished, CONFIG) == tiny_folds[1]


def test_a_damaged_model_is_made_again_as_its_message_says(tiny_data, tiny_folds, finished):
    flip_a_bit(finished / "fold_0/model/weights.safetensors")
    with pytest.raises(InputError, match=r"safetensors is damaged.*delete its folder"):
        csijax.load_model(finished, fold=0, config=CONFIG)
    shutil.rmtree(finished / "fold_0/model")
    csijax.crossval(tiny_data, finished, CONFIG, fold=0)
    assert outcome(finished) == outcome(tiny_folds[0])


def test_another_run_s_folder_is_refused_and_untouched(tiny_data, finished, tmp_path):
    before = contents(finished)
    with pytest.raises(InputError, match=r"config\.epochs: 3 there, 4 now"):
        csijax.crossval(tiny_data, finished, dataclasses.replace(CONFIG, epochs=4))
    csijax.datasets.simulate(tmp_path / "other", people=2, activities=2, repetitions=1)
    other = csijax.datasets.prepare(tmp_path / "other", tmp_path / "data", dataset="simulated")
    with pytest.raises(InputError, match=f"data_fingerprint: .* there, {other.fingerprint} now"):
        csijax.crossval(other.path, finished, CONFIG)
    assert contents(finished) == before
    with pytest.raises(InputError, match="holds other files"):
        csijax.crossval(tiny_data, tmp_path / "other", CONFIG)


def test_a_fold_in_training_is_refused_and_the_next_is_not(tiny_data, stopped):
    identity = json.loads((stopped / "run.json").read_text())
    with RunFolder(stopped, identity).training(FitKey(0, 0)):
        with pytest.raises(InputError, match=r"Another process is training .*fold_0"):
            first_fold(tiny_data, stopped)
        assert csijax.crossval(tiny_data, stopped, CONFIG, fold=1)["count"] == 9
    assert saved_steps(stopped) == [3, 8]


@pytest.mark.parametrize(
    ("owner", "writer"),
    [(Checkpoints, "save"), (RunFolder, "write_fit"), (loop, "write_tensorboard_log")],
)
def test_a_full_disk_is_a_message_and_costs_no_earlier_work(
    tiny_data, undisturbed, stopped, owner, writer
):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="Make room"):
        patch.setattr(owner, writer, without_room(getattr(owner, writer)))
        first_fold(tiny_data, stopped, checkpoint_seconds=0 if writer == "save" else None)
    assert (stopped / "fold_0/checkpoints/8").exists()
    first_fold(tiny_data, stopped)
    assert outcome(stopped) == undisturbed


def test_the_command_shows_no_traceback_for_a_full_disk(tiny_data, stopped, monkeypatch, caplog):
    monkeypatch.setattr(Checkpoints, "save", without_room(Checkpoints.save))
    flags = [f"--data={tiny_data}", f"--workdir={stopped}", f"--config={tiny.__file__}"]
    with pytest.raises(SystemExit, match="Make room"):
        main(["crossval", *flags, "--fold=0", "--checkpoint_seconds=0"])
    assert "Traceback" not in caplog.text


def test_a_damaged_shard_is_named_and_the_run_is_untouched(tiny_data, stopped, tmp_path):
    data = shutil.copytree(tiny_data, tmp_path / "data")
    (shard,) = data.glob("*person3*")
    shard.write_bytes(shard.read_bytes()[:1000] + bytes(shard.stat().st_size - 1000))
    before = contents(stopped)
    with pytest.raises(InputError, match=rf"{shard.name}.*prepare"):
        first_fold(data, stopped)
    assert contents(stopped) == before


def test_a_diverged_state_is_an_error_and_is_never_saved(tiny_data, stopped, tmp_path):
    def poisoned(self, like):
        state, notes = restore(self, like)
        return state._replace(totals=state.totals * float("nan")), notes

    restore = Checkpoints.restore
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="became NaN"):
        patch.setattr(Checkpoints, "restore", poisoned)
        first_fold(tiny_data, stopped, checkpoint_seconds=0)
    assert saved_steps(stopped) == [3, 8]
    optimizer = dataclasses.replace(CONFIG.optimizer, learning_rate=1e38)
    with pytest.raises(InputError, match=r"Lower `config\.optimizer\.learning_rate"):
        csijax.train(tiny_data, tmp_path / "run", dataclasses.replace(CONFIG, optimizer=optimizer))
