"""Real processes: signals, several devices, and two hosts on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import csijax
from tests import tiny

PATIENCE = 300
# The command, with less patience for a host that has died.
HASTY = (
    "from csijax.training import hosts; hosts._SECONDS_TO_MISS_A_HOST = 15\n"
    "import runpy; runpy.run_module('csijax', run_name='__main__')"
)


@pytest.fixture
def start(tiny_data):
    """Starts the first fold of `tests/tiny.py`. No process outlives its test."""
    started = []

    def start_one(workdir, *flags, devices=1, folds=("--fold=0",), program=("-m", "csijax")):
        command = [sys.executable, *program, "crossval", f"--config={tiny.__file__}"]
        command += [f"--data={tiny_data}", f"--workdir={workdir}", *folds, *flags]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.communicate()


def wait_for_checkpoint(workdir, process):
    deadline = time.monotonic() + PATIENCE
    while not any(path.name.isdigit() for path in workdir.glob("fold_0/checkpoints/*")):
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ends(process, status=0):
    printed = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status, printed
    return printed


def assert_agrees(workdir, reference):
    for ours, theirs in zip(tiny.outcome(workdir)[:2], tiny.outcome(reference)[:2], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_sigterm_saves_and_other_numbers_of_devices_continue(
    start, tiny_data, tiny_folds, tmp_path
):
    one, three = tmp_path / "one", tmp_path / "three"
    process = start(one, "--checkpoint_seconds=0")
    wait_for_checkpoint(one, process)
    process.terminate()
    printed = ends(process, -signal.SIGTERM)
    assert "saved step" in printed and "Traceback" not in printed
    shutil.copytree(one, three)

    process = start(three, devices=3)  # three do not divide the batch of 16
    csijax.crossval(tiny_data, one, tiny.__file__, fold=0)
    assert tiny.outcome(one) == tiny.outcome(tiny_folds[0])
    printed = ends(process)
    assert "on 3 × cpu" in printed and "continuing from step" in printed
    assert_agrees(three, tiny_folds[0])


def test_several_devices_take_their_own_fits(start, tiny_folds, tmp_path):
    ends(start(tmp_path, "--vectorize", devices=2, folds=()))
    for fold in range(4):
        expected = tiny.weights(tiny_folds[0], fold)
        np.testing.assert_allclose(tiny.weights(tmp_path, fold), expected, atol=1e-5)


def test_two_hosts_resume_after_one_is_killed(start, tiny_data, tiny_folds, tmp_path):
    def start_both(*flags, **how):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"--coordinator=127.0.0.1:{free.getsockname()[1]}"
        return [
            start(two, address, "--processes=2", f"--process_id={n}", *flags, **how) for n in (0, 1)
        ]

    two, one = tmp_path / "two", tmp_path / "one"
    lead, other = start_both("--checkpoint_seconds=0", program=("-c", HASTY))
    wait_for_checkpoint(two, lead)
    other.kill()
    lead.terminate()
    lead.communicate(timeout=PATIENCE)
    assert lead.returncode and not (two / "fold_0/result.json").exists()
    shutil.copytree(two, one)

    printed, _ = map(ends, start_both())
    assert "2 × cpu on 2 hosts" in printed and "continuing from step" in printed
    assert_agrees(two, tiny_folds[0])
    csijax.crossval(tiny_data, one, tiny.__file__, fold=0)
    assert_agrees(one, tiny_folds[0])
