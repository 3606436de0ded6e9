"""Times each config's training steps against tuned PyTorch, with a fit to train for each core.

    python -m benchmarks.training_step [--configs imgfi,lstm] [--side_by_side] [--torch_default]

A time is the machine's: seconds passed, divided by the steps of all fits. csijax places the fits
as `crossval` does. PyTorch gets the better of a one-thread process for each core, and one process
with all of them. All must first agree on the loss and the gradient's norm; see step_jobs.py.
"""

import contextlib
import functools
import math
import statistics
import sys
import tempfile
from pathlib import Path

from absl import app, flags

from benchmarks.race import print_row, race, worker
from benchmarks.step_jobs import TOLERANCE, Case, csijax_job, torch_job, write_handover
from csijax.training.machine import usable_cores

# The ImageNet networks' own batch of 128 would take a CPU up to a minute.
CASES = {
    case.config: case
    for case in (
        Case("imgfi", (224, 1)),
        Case("default_v1", (64, 49)),
        Case("cnn2d", (64, 52)),
        Case("cnn1d", (300, 52)),
        Case("lstm", (300, 52)),
        Case("blstm_attention", (500, 52)),
        Case("convlstm", (100, 52)),
        Case("dense_lstm", (32, 48)),
        Case("gabor_fc", (1, 320)),
        Case("shufflenet", (224, 1), batch_size=32),
        Case("resnet18", (224, 1), batch_size=16),
        Case("resnet50", (224, 1), batch_size=8),
        # At so small a batch, updating the full dense layers would be most of the step.
        # Their dropout costs next to nothing, and without it the check needs no second program.
        Case("vgg19", (224, 1), batch_size=4, sizes=(("hidden", 256), ("dropout", 0.0))),
    )
}
_SLOW = ("blstm_attention", "resnet18", "resnet50", "vgg19")

_CONFIGS = flags.DEFINE_list("configs", list(CASES), "The configs to time.")
_BATCH_SIZE = flags.DEFINE_integer("batch_size", None, "For every config.", lower_bound=3)
_BFLOAT16 = flags.DEFINE_bool("bfloat16", False, "For csijax and tuned PyTorch.")
_ROUNDS = flags.DEFINE_integer("rounds", None, "Turns for each: 3, or 2 if slow.", lower_bound=1)
_SIDE_BY_SIDE = flags.DEFINE_bool("side_by_side", False, "Also time csijax, one fit to a core.")
_DEFAULT = flags.DEFINE_bool("torch_default", False, "Also time PyTorch with nothing set.")
_COMPILE = flags.DEFINE_bool("torch_compile", False, "Also time tuned PyTorch, compiled.")
flags.register_validator("configs", lambda names: set(names) <= set(CASES), f"from {list(CASES)}")

_OURS, _TUNED, _PLAIN = "csijax", "tuned PyTorch", "default PyTorch"


def time_case(case: Case, handover: Path) -> float:
    """Prints the rows of one config, and returns tuned PyTorch's best time over csijax's."""
    ours, cores = functools.partial(csijax_job, case), case.fits
    theirs = functools.partial(torch_job, case, handover, threads=cores)
    separate = f"{_TUNED}, {cores} processes"
    jobs = {
        _OURS: ours,
        separate: functools.partial(theirs, threads=1),
        f"{_TUNED}, {cores} threads": theirs,
    }
    if _SIDE_BY_SIDE.value:
        jobs[f"{_OURS}, side by side"] = functools.partial(ours, parallel_fits=cores)
    if _DEFAULT.value:
        jobs[_PLAIN] = functools.partial(theirs, tuned=False)
    if _COMPILE.value:
        jobs[f"{_TUNED}, compiled"] = functools.partial(theirs, compiled=True)
    with contextlib.ExitStack() as stack:
        workers = {
            name: [
                stack.enter_context(worker(tuned=name != _PLAIN, preloaded=True))
                for _ in range(cores if name == separate else 1)
            ]
            for name in jobs
        }
        workers[_OURS][0].submit(write_handover, case, handover).result()
        contenders = {name: (workers[name], jobs[name]) for name in jobs}
        timings = race(contenders, _ROUNDS.value or 3 - (case.config in _SLOW), TOLERANCE)
    ratios = {name: timing.median / timings[_OURS].median for name, timing in timings.items()}
    for name, timing in timings.items():
        print_row(
            f"{case.config}, batch {case.batch_size}" if case.batch_size else case.config,
            f"{name}, {timing.note}" if timing.note else name,
            timing,
            f"{ratios[name]:.2f}",
            f"{timing.peak_bytes / 1e9:.1f}",
            f"{timing.compile_seconds:.1f}",
        )
    return min(ratio for name, ratio in ratios.items() if name.startswith(_TUNED))


def main(_: list[str]) -> None:
    columns = "Step, ms (range)", "÷ csijax", "Peak GB", "Compile, s"
    print_row("Config", "Contender", *columns, header=True)
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in _CONFIGS.value:
            case = CASES[name]._replace(
                batch_size=_BATCH_SIZE.value or CASES[name].batch_size,
                fits=usable_cores(),
                precision="bfloat16" if _BFLOAT16.value else None,
            )
            try:
                ratios[name] = time_case(case, Path(folder, "handover.npz"))
            except Exception as error:
                print_row(name, f"failed: {' '.join(str(error).split())}")
    listed = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    mean = statistics.geometric_mean(ratios.values() or [math.nan])
    print(f"\nThe best tuned PyTorch ÷ csijax: {listed}. Geometric mean: {mean:.2f}.")
    if failed := set(_CONFIGS.value) - set(ratios):
        sys.exit(f"Failed: {', '.join(sorted(failed))}.")


if __name__ == "__main__":
    app.run(main)
