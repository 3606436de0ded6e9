"""Times contenders in turn, each in a process of its own.

An allocator setting holds for a whole process, and so does peak memory. Separate processes let
contenders that differ in the first be alternated in one run, and keep the second apart.
"""

import dataclasses
import math
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csijax.training.machine import keep_freed_memory

# A turn repeats a quick job for this long, so that waking the process does not count.
_TURN_SECONDS = 0.05
# It goes on to this many runs if time allows, so that one disturbed run is no median.
_TURN_RUNS, _LONG_TURN_SECONDS = 5, 0.25
# A heap that keeps freed memory grows now and then in the first runs. So many of those go untimed.
_MOST_WARM_UPS = 6


class Job(NamedTuple):
    """What a contender prepares.

    Attributes:
        run: Does the work once and waits for the device.
        result: Numbers that every contender must agree on.
        compile_seconds: What compiling took, where it is known.
        repeats: How often one `run` does the work that is timed.
        note: How it does so, for the table.
    """

    run: Callable[[], Any]
    result: np.ndarray
    compile_seconds: float = math.nan
    repeats: int = 1
    note: str = ""


@dataclasses.dataclass
class Timing:
    """One contender's times, and the most memory that its processes have held so far."""

    compile_seconds: float
    note: str
    seconds: list[float] = dataclasses.field(default_factory=list)
    peak_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        low, middle, high = (1e3 * pick(self.seconds) for pick in (min, statistics.median, max))
        digits = max(0, 2 - math.floor(math.log10(middle)))
        return f"{middle:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


def worker(tuned: bool, preloaded: bool = False) -> ProcessPoolExecutor:
    """A fresh process, with the allocator setting of the `csijax` command or the default one.

    If `preloaded`, it starts with PyTorch and csijax imported, which counts towards its memory.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The processes share a GPU.
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"  # Compile times are reported.
    context = multiprocessing.get_context("forkserver" if preloaded else "spawn")
    context.set_forkserver_preload(["torch", "torch._dynamo", "csijax.training.step"])
    return ProcessPoolExecutor(1, context, keep_freed_memory if tuned else None)


def race(
    contenders: Mapping[str, tuple[Sequence[ProcessPoolExecutor], Callable[[], Job]]],
    rounds: int,
    tolerance: float,
) -> dict[str, Timing]:
    """Prepares each contender in its workers, checks it against the first, and times them.

    A contender's workers run at the same time, and their rates of work add up.
    """
    timings, first = {}, None
    for name, (processes, prepare) in contenders.items():
        job, *_ = _in_each(processes, _prepare, prepare)
        first = first or job
        np.testing.assert_allclose(job.result, first.result, tolerance, tolerance, err_msg=name)
        timings[name] = Timing(job.compile_seconds, job.note)
    for _ in range(rounds):
        for name, (processes, _) in contenders.items():
            time.sleep(0.02)  # The last contender's threads spin for a moment.
            seconds, peaks = np.transpose(_in_each(processes, _turn))
            timings[name].seconds.append(1 / sum(1 / seconds))
            timings[name].peak_bytes = sum(peaks)
    return timings


def _in_each(processes: Sequence[ProcessPoolExecutor], *call: Any) -> list[Any]:
    return [future.result() for future in [process.submit(*call) for process in processes]]


def seconds_taken(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def process_seconds(module: str, *arguments: object, **environment: str) -> float:
    """The time of `python -m module`, from its start to its exit."""
    command, start = [sys.executable, "-m", module, *map(str, arguments)], time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return time.perf_counter() - start


def csijax_seconds(cache: Path, *arguments: object) -> float:
    """The time of a `csijax` command that keeps its compiled programs in `cache`."""
    return process_seconds("csijax", *arguments, JAX_COMPILATION_CACHE_DIR=str(cache))


def print_row(*cells: object, header: bool = False) -> None:
    """One row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")


_job: Job  # In a worker, between turns.
_warm_ups_left: int


def _prepare(prepare: Callable[[], Job]) -> Job:
    global _job, _warm_ups_left
    _job, _warm_ups_left = prepare(), _MOST_WARM_UPS
    return _job._replace(run=tuple)  # The real one stays in this process.


def _settled_run() -> float:
    global _warm_ups_left
    while True:
        before, seconds = _peak_bytes(), seconds_taken(_job.run)
        if _peak_bytes() < 1.01 * before or not _warm_ups_left:
            return seconds
        _warm_ups_left -= 1


def _turn() -> tuple[float, int]:
    seconds = [_settled_run()]
    while sum(seconds) < (_LONG_TURN_SECONDS if len(seconds) < _TURN_RUNS else _TURN_SECONDS):
        seconds.append(_settled_run())
    return statistics.median(seconds) / _job.repeats, _peak_bytes()


def _peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
