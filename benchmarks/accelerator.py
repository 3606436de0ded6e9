"""Checks a GPU's results against the CPU's, and times csijax there beside PyTorch.

    python -m benchmarks.accelerator [--tiny]

It downloads nothing: the recordings are simulated, with WiAR's number and shape. Each measurement
has a process and a time limit of its own, so one that fails or hangs costs only its own cell, and
the whole ends within eight minutes. --tiny runs the accelerator's code at small sizes on whatever
device there is. That tests this script, and its times mean nothing.
"""

import contextlib
import functools
import json
import multiprocessing
import os
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from benchmarks.race import Job, csijax_seconds, print_row, seconds_taken
from benchmarks.step_jobs import (
    TOLERANCE,
    Case,
    csijax_job,
    exact_result,
    torch_job,
    write_handover,
)
from csijax.captures.intel import encode

_TINY = flags.DEFINE_bool("tiny", False, "Small sizes, for a test on a CPU.")

_TOTAL_SECONDS, _MEASUREMENT_SECONDS = 460, 100
_PEOPLE, _ACTIVITIES, _TRIALS, _RATE = 4, 16, 15, 30
_SEEDS = 10
# Each case, and its target on an H100.
_STEPS = {
    Case("imgfi", (224, 1)): "1.6 ms",
    Case("resnet18", (224, 1)): "7.5 ms",
    Case("lstm", (300, 52), fits=_PEOPLE): "1× PyTorch",
    Case("blstm_attention", (500, 52), fits=_PEOPLE): "2× PyTorch",
    Case("default_v1", (64, 49), fits=_PEOPLE): "",
}
# Between them they have every kind of layer.
_CHECKED = (
    Case("default", (64, 68), fits=2),
    Case("blstm_attention", (50, 52), batch_size=16, fits=2),
    Case("imgfi", (224, 1), batch_size=16),
    Case("resnet18", (224, 1), batch_size=16, sizes=(("depths", (1, 1)),)),
    Case("shufflenet", (224, 1), batch_size=16, sizes=(("depths", (2, 2, 2)),)),
)


def shrunk(case: Case) -> Case:
    sizes = {
        "resnet18": (("depths", (1,)), ("width", 8)),
        "shufflenet": (("depths", (2,)), ("widths", (8, 16, 16))),
    }
    example = case.example if case.config.startswith("default") else (48, case.example[1])
    return case._replace(example=example, batch_size=6, sizes=sizes.get(case.config, ()))


class Measurer:
    """Calls functions in processes of their own, within a limit for each and one for all."""

    def __init__(self, patience: float) -> None:
        self._limit = patience * _MEASUREMENT_SECONDS
        self._end = time.monotonic() + patience * _TOTAL_SECONDS
        self.failures: list[str] = []

    def __call__(self, name: str, function: Callable, *arguments: Any, **environment: str) -> Any:
        """Returns the function's result, or None after noting why there is none."""
        started, context = time.monotonic(), multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_call, args=(function, arguments, environment, sender))
        process.start()
        sender.close()
        result, outcome = None, "ran out of time"
        try:
            if receiver.poll(max(0, min(self._limit, self._end - started))):
                result, outcome = receiver.recv(), "done"
                process.join(timeout=2)
        except EOFError:
            outcome = "failed"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it has started
            process.kill()
            process.join()
        print(f"{name}: {outcome} after {time.monotonic() - started:.0f} s", file=sys.stderr)
        if outcome != "done":
            self.failures.append(f"{name} {outcome}")
        return result


def _call(function: Callable, arguments: tuple, environment: dict[str, str], sender: Any) -> None:
    os.setsid()
    os.environ.update(environment)
    sender.send(function(*arguments))


def describe_device() -> tuple[str, str]:
    import jax

    return jax.default_backend(), f"{jax.devices()[0].device_kind}, jax {jax.__version__}"


def simulate_wiar(folder: Path, activities: int, trials: int) -> None:
    """Prepares Intel 5300 logs of about ten seconds, in which each activity has its own rhythm."""
    import csijax

    random = np.random.default_rng(0)
    for person, activity, trial in np.ndindex(_PEOPLE, activities, trials):
        times = np.arange(random.integers(8 * _RATE, 11 * _RATE)) / _RATE
        room, body = np.exp(2j * np.pi * random.random((2, 30, 3)))
        burst = np.exp(-np.square((times - random.uniform(3, 5)) / (1 + activity % 2)))
        path = np.exp(2j * np.pi * (1 + activity // 2) * burst.cumsum() / _RATE)
        csi = 25 * room + 6 * path[:, None, None] * body + random.normal(size=(len(times), 30, 3))
        file = folder / f"raw/volunteer_{person + 1}/csi_a{activity + 1}_{trial + 1}.dat"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode(csi.round()[..., None], times))
    csijax.prepare(folder / "raw", folder / "data", dataset="wiar")


def time_crossval(folder: Path, *options: str) -> tuple[float, float]:
    """Returns the seconds from start to exit, and the macro F1. All calls share a compile cache."""
    run = Path(tempfile.mkdtemp(dir=folder))
    places = f"--data={folder / 'data'}", f"--workdir={run}"
    seconds = csijax_seconds(folder / "cache", "crossval", *places, "--vectorize", *options)
    return seconds, json.loads((run / "results.json").read_text())["macro_f1"]


def exact_results(cases: list[Case], vectorize: bool) -> list[np.ndarray]:
    """A case that fails gives NaN, which agrees with nothing."""

    def attempt(case: Case) -> np.ndarray:
        try:
            return exact_result(case, vectorize=vectorize)
        except Exception as error:
            print(f"{case.config}: {error!r}", file=sys.stderr)
            return np.full(2, np.nan)

    with ThreadPoolExecutor(len(cases)) as threads:  # Nearly all of the time is compiling.
        return list(threads.map(attempt, cases))


def step_milliseconds(job: Job) -> float:
    for _ in range(2):
        job.run()
    return 1e3 * statistics.median(seconds_taken(job.run) for _ in range(7)) / job.repeats


def time_csijax(case: Case) -> tuple[float, str]:
    job = csijax_job(case, check=False, vectorize=True)
    if not np.isfinite(job.result).all():
        raise FloatingPointError(f"The loss and the gradient's norm are {job.result}.")
    return step_milliseconds(job), f"{job.note}, {case.load_config().precision}"


def time_torch(case: Case, handover: Path, compiled: bool, device: str) -> float:
    """The better of default and tuned PyTorch, or else tuned PyTorch compiled."""
    import torch

    if device != "cpu" and not torch.cuda.is_available():
        raise RuntimeError("This build of PyTorch cannot use the accelerator.")
    ways = [True] if compiled else [False, True]
    return min(step_milliseconds(torch_job(case, handover, tuned, compiled)) for tuned in ways)


def write_handovers(handovers: dict[Case, Path]) -> None:
    for case, path in handovers.items():
        write_handover(case, path)


def check_agreement(measure: Measurer, cases: list[Case]) -> None:
    on_cpu = {"JAX_PLATFORMS": "cpu", "CSIJAX_ACCELERATOR_LAYERS": "0"}
    with ThreadPoolExecutor() as threads:
        reference = threads.submit(measure, "CPU's results", exact_results, cases, False, **on_cpu)
        found = measure("accelerator's results", exact_results, cases, True)
    columns = "Loss", "On the CPU", "Gradient norm", "On the CPU", f"Within {TOLERANCE:.1%}"
    print_row("First step in float32", *columns, header=True)
    missing = [np.full(2, np.nan)] * len(cases)
    for case, ours, cpus in zip(
        cases, found or missing, reference.result() or missing, strict=True
    ):
        agrees = np.allclose(ours, cpus, TOLERANCE, 0)
        values = (f"{value:.5g}" for value in np.column_stack([ours, cpus]).ravel())
        print_row(case.config, *values, "yes" if agrees else "NO")
        if not agrees:
            measure.failures.append(f"{case.config} does not agree with the CPU")


def time_commands(measure: Measurer, folder: Path, tiny: bool) -> None:
    size = (2, 2) if tiny else (_ACTIVITIES, _TRIALS)
    measure("simulating", simulate_wiar, folder, *size, JAX_PLATFORMS="cpu")
    brief = ["--config.max_steps=2", "--config.model.depth=1"] if tiny else []
    seeds = ",".join(map(str, range(2 if tiny else _SEEDS)))
    columns = "Start to exit, s", "Target on an H100", "Macro F1, simulated"
    print_row("Default `crossval`", *columns, header=True)
    for name, target, *options in [
        ("first run", "20 s"),
        ("second run", "6 s"),
        (f"seeds {seeds}", "", f"--seeds={seeds}"),
        ("the same, second run", "10 s", f"--seeds={seeds}"),
    ]:
        seconds, score = measure(name, time_crossval, folder, *brief, *options) or (None, None)
        print_row(name, _cell(seconds), target, _cell(score))


def time_steps(measure: Measurer, folder: Path, targets: dict[Case, str], device: str) -> None:
    handovers = {case: folder / f"{case.config}.npz" for case in targets}
    measure("PyTorch's inputs", write_handovers, handovers, JAX_PLATFORMS="cpu")

    def in_pytorch(case: Case, compiled: bool) -> float | None:
        name = f"{case.config} in {'compiled ' * compiled}PyTorch"
        return measure(name, time_torch, case, handovers[case], compiled, device)

    ours = {case: measure(case.config, time_csijax, case) or (None, "") for case in targets}
    eager = {case: in_pytorch(case, compiled=False) for case in targets}
    # Last, since compiling takes PyTorch longest and the time may run out.
    compiled = {case: in_pytorch(case, compiled=True) for case in targets if case.fits == 1}
    columns = "csijax", "Fits", "PyTorch", "Compiled", "Best PyTorch ÷ csijax", "Target on an H100"
    print_row("Step, ms for each fit", *columns, header=True)
    for case, target in targets.items():
        (milliseconds, note), theirs = ours[case], (eager[case], compiled.get(case))
        best = min(filter(None, theirs), default=None)
        ratio = best / milliseconds if best and milliseconds else None
        cells = _cell(theirs[0]), _cell(theirs[1]) if case in compiled else "", _cell(ratio)
        print_row(case.config, _cell(milliseconds), note, *cells, target)


def _cell(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.3g}"


def main(_: list[str]) -> None:
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "0")  # PyTorch uses one, and so does csijax.
    tiny = _TINY.value
    measure, resize = Measurer(patience=10 if tiny else 1), shrunk if tiny else lambda case: case
    device, description = measure("finding the device", describe_device) or ("cpu", "")
    if device == "cpu" and not tiny:
        sys.exit("JAX finds no accelerator. To test this script on a CPU, use --tiny.")
    os.environ["CSIJAX_ACCELERATOR_LAYERS"] = "1" if device == "cpu" else "0"
    print(f"{description}{', at tiny sizes' * tiny}\n")
    with tempfile.TemporaryDirectory() as temporary:
        folder, targets = Path(temporary), {resize(case): _STEPS[case] for case in _STEPS}
        for table in (
            functools.partial(check_agreement, measure, list(map(resize, _CHECKED))),
            functools.partial(time_commands, measure, folder, tiny),
            functools.partial(time_steps, measure, folder, targets, device),
        ):
            table()
            print(flush=True)
    if measure.failures:
        sys.exit("; ".join(measure.failures))


if __name__ == "__main__":
    app.run(main)
