"""The launch scripts, with stand-ins for sbatch, srun, gcloud and csijax."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from csijax.cli.main import main
from tests.quick_recipe import QUICK_RECIPE

LAUNCH = Path(__file__).parents[2] / "launch"
AWKWARD = ["a b", "it's", '"q"', "$HOME", "$(touch ran)", "`touch ran`", "x;y&z|", "*", "", "a\\'b"]
AWKWARD += ["two  spaces", "new\nline", "~", "走路", "#", "{a,b}"]
RUN = ["--data", "d", "--workdir", "w"]

# Each reads its arguments as the real program's manual says.
STAND_INS = {
    "csijax": r"""
        printf '%s\0' "$PWD" "${CUDA_VISIBLE_DEVICES-unset}" "$@" >"$(mktemp "$CALLS/XXXXXX")"
    """,
    "srun": """
        while [[ $1 == --* ]]; do echo "srun $1"; shift; done
        exec "$@"
    """,
    "sbatch": """
        last=0
        for word; do
          case $word in
            --array=0-*) last=${word##*-} ;;
            --cpus-per-task=*) export SLURM_CPUS_PER_TASK=${word#*=} ;;
            --wrap=*) script=${word#*=} ;;
          esac
        done
        for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh -c "$script"; done
    """,
    "gcloud": """
        for word; do [[ $word != --command=* ]] || exec bash -c "${word#*=}"; done
    """,
}
SCRIPTS = {
    "local.sh": [],
    "slurm.sh": [],
    "slurm_array.sh": ["--tasks", "1"],
    "tpu.sh": ["--name", "pod"],
}


class Shell:
    """A folder in which only the stand-ins answer to those four names."""

    def __init__(self, folder):
        self.folder, self._calls = folder, folder / "calls"
        self._calls.mkdir()
        (folder / "bin").mkdir()
        for name, body in STAND_INS.items():
            (folder / "bin" / name).write_text(f"#!/usr/bin/env bash\n{body}")
            (folder / "bin" / name).chmod(0o755)

    def run(self, *command):
        path = os.pathsep.join([str(self.folder / "bin"), os.defpath])
        environment = {"PATH": path, "CALLS": str(self._calls)}
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def printed(self, script, *arguments):
        done = self.run(LAUNCH / script, "--dry_run", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def calls(self):
        """Of each call of csijax: its folder, the GPUs that it sees, and its arguments."""
        return sorted(file.read_text().split("\0")[:-1] for file in self._calls.iterdir())


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_the_scripts_pass_shellcheck():
    scripts = [f"launch/{file.name}" for file in LAUNCH.glob("*.sh")]
    done = subprocess.run(["shellcheck", "-x", *scripts], cwd=LAUNCH.parent, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize("script", SCRIPTS)
def test_users_text_arrives_unchanged_and_the_printed_command_does_the_same(shell, script):
    arguments = [*SCRIPTS[script], "--", "crossval", *AWKWARD]
    line = shell.printed(script, *arguments)
    assert not shell.calls()
    assert shell.run(LAUNCH / script, *arguments).returncode == 0
    assert shell.run("sh", "-c", line).returncode == 0
    launched, pasted = shell.calls()
    assert launched == pasted
    first = launched.index(AWKWARD[0])
    assert launched[first : first + len(AWKWARD)] == AWKWARD
    assert not (shell.folder / "ran").exists()


@pytest.mark.parametrize(
    ("options", "visible", "accelerator"),
    [([], "unset", "cpu"), (["--gpus", "all"], "unset", "gpu"), (["--gpus=0,2"], "0,2", "gpu")],
)
def test_one_machine_gets_the_devices_asked_for(shell, options, visible, accelerator):
    shell.run(LAUNCH / "local.sh", *options, "--", "train", *RUN)
    assert shell.calls()[0][1:] == [visible, "train", f"--accelerator={accelerator}", *RUN]


def test_a_slurm_job_has_a_task_for_each_gpu_and_the_users_options_last(shell):
    arguments = ["--nodes", "2", "--gpus-per-node=4", "--cpus-per-task=8", "--", "train", *RUN]
    words = shlex.split(shell.printed("slurm.sh", *arguments))
    assert words[-6:-1] == ["--ntasks-per-node=4", "--gres=gpu:4", *arguments[:2], arguments[3]]
    assert shell.run(LAUNCH / "slurm.sh", *arguments).stdout == "srun --cpus-per-task=8\n"
    assert shell.calls()[0][2:] == ["train", "--accelerator=gpu", "--distributed", *RUN]


def test_a_tpu_runs_on_all_its_hosts_in_the_given_folder(shell):
    (shell.folder / "my runs").mkdir()
    arguments = ["--name=pod", "--zone", "z", "--dir", "my runs", "--", "train", *RUN]
    expected = "gcloud compute tpus tpu-vm ssh pod --worker=all --zone z "
    assert shell.printed("tpu.sh", *arguments).startswith(expected)
    shell.run(LAUNCH / "tpu.sh", *arguments)
    ((folder, _, *words),) = shell.calls()
    assert Path(folder).name == "my runs"
    assert words == ["train", "--accelerator=tpu", "--distributed", *RUN]


def test_the_tasks_of_an_array_leave_one_report(shell, tiny_data, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    run = shell.folder / "run"
    flags = ["--data", tiny_data, "--workdir", run, "--config", QUICK_RECIPE, "--folds", "2"]
    shell.run(LAUNCH / "slurm_array.sh", "--gpus_per_node", "0", "--", "crossval", *flags)
    tasks = [call[2:] for call in shell.calls()]
    assert [task[-1] for task in tasks] == ["--fold=0", "--fold=1"]
    for task in reversed(tasks):
        main(task)
    results = json.loads((run / "results.json").read_text())
    assert [fold["fold"] for fold in results["folds"]] == [0, 1]
    assert results["count"] == 36
    assert (run / "report.html").exists()


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        ("local.sh", "train --data d", "put -- and a csijax command last"),
        ("local.sh", "--gpus -- train", "--gpus needs a value"),
        ("local.sh", "--gpus two -- train", "not 'two'"),
        ("local.sh", "--gpu 0 -- train", "unknown option --gpu"),
        ("local.sh", "--csijax nowhere -- train", "nowhere was not found"),
        ("slurm.sh", "--gpus_per_node 1.5 -- train", "whole number"),
        ("slurm.sh", "-- predict run", "not 'predict'"),
        ("slurm_array.sh", "-- train", "folds of crossval"),
        ("slurm_array.sh", "-- crossval", "give --tasks K"),
        ("slurm_array.sh", "--tasks 3 -- crossval --folds=4", "--tasks is 3 but --folds is 4"),
        ("slurm_array.sh", "--tasks 3 -- crossval --fold 1", "leave out --fold"),
        ("tpu.sh", "-- train", "--name TPU"),
    ],
)
def test_bad_options_launch_nothing(shell, script, arguments, message):
    done = shell.run(LAUNCH / script, *arguments.split())
    assert (done.returncode, shell.calls()) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize("script", SCRIPTS)
def test_help_gives_the_usage(shell, script):
    assert shell.run(LAUNCH / script, "--help").stdout.startswith(f"usage: launch/{script} ")
