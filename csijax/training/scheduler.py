"""Training many independent fits on whatever the machine has."""

import collections
import contextlib
import logging
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import jax
import numpy as np

from csijax.inference.forward import Forward
from csijax.inference.model import Model
from csijax.training.estimators import fit_estimator
from csijax.training.fit import Fit, Trained
from csijax.training.interruption import Pending, deferred_signals
from csijax.training.loop import Loop
from csijax.training.machine import keeping_freed_memory
from csijax.training.placement import Placement, place_fits
from csijax.training.progress import Progress
from csijax.training.runtime import Runtime
from csijax.training.step import map_values, steps_of

_log = logging.getLogger(__name__)

ErrorHandler = Callable[[Fit, Exception], object]


def train_all(fits: Sequence[Fit], runtime: Runtime, on_error: ErrorHandler | None = None) -> None:
    """Trains `fits`, and hands each result to its `finish`.

    On a CPU, fits run side by side in threads, one to a core. On an accelerator, those of one
    network train together under `jax.vmap`, and each device takes its own. Ctrl-C or SIGTERM makes
    them save and stop.

    Args:
        on_error: Takes each fit that fails, while the others go on. Without it, the first error
            stops the others and is raised.
    """
    by_network = collections.defaultdict(list)
    for fit in fits:
        if fit.config.is_neural:
            by_network[fit.untrained.forward, id(fit.examples)].append(fit)
        else:  # their libraries use the cores as they see fit, and need not be safe in threads
            _attempt([fit], lambda claimed: list(map(fit_estimator, claimed)), on_error)
    if by_network:
        total = sum(fit.config.steps(len(fit.train)) for fit in fits if fit.config.is_neural)
        with keeping_freed_memory(), Progress(total).shown() as progress:
            for similar in by_network.values():
                # Again, if the program's own handler ignores a signal.
                while similar := _train_similar(similar, runtime, progress, on_error):
                    pass


def compile_ahead(forward: Forward, count: int, runtime: Runtime) -> list[Future[None]]:
    """Compiles in the background what `count` fits of this classifier need."""

    def compile_step() -> None:
        steps = steps_of(forward)
        steps.program(place_fits(count, steps.cost, math.inf, runtime)[0])

    def compile_others() -> None:
        steps, ones = steps_of(forward), np.ones(forward.example_shape, np.float32)
        state = map_values(np.array, steps.first_state(0, ones[0], ones[0]))
        with jax.default_device(jax.local_devices()[0]):
            Model(forward, (), steps.classifier(state).arrays()).log_probabilities([ones])

    if not forward.config.is_neural or jax.process_count() > 1:
        return []
    # An error stays in its future. Training meets it again, and reports it.
    pool = ThreadPoolExecutor(2)
    futures = [pool.submit(compile_step), pool.submit(compile_others)]
    pool.shutdown(wait=False)
    return futures


def _train_similar(
    fits: Sequence[Fit], runtime: Runtime, progress: Progress, on_error: ErrorHandler | None
) -> list[Fit]:
    """Trains fits of one network and set of examples. Returns those that a signal has stopped."""
    examples = fits[0].examples
    size = math.inf if examples.on_disk else len(examples) * examples[0].nbytes
    try:
        placements = place_fits(len(fits), steps_of(fits[0].untrained.forward).cost, size, runtime)
    except Exception as error:
        _fail(fits, error, on_error)
        return []
    per_group = placements[0].fits
    queue = collections.deque(fits[at : at + per_group] for at in range(0, len(fits), per_group))
    stopped: list[Fit] = []
    lock = threading.Lock()

    def work(placement: Placement, pending: Pending) -> None:
        def train(claimed: Sequence[Fit]) -> list[Trained] | None:
            skipped = (fit for fit in group if fit not in claimed)
            progress.skip(sum(fit.config.steps(len(fit.train)) for fit in skipped))
            trained = Loop(claimed, placement, runtime, progress).run(pending) if claimed else []
            stopped.extend(claimed if trained is None else ())
            return trained

        while True:
            with lock:
                if pending.must_stop or not queue:
                    return
                group = queue.popleft()
            try:
                with jax.default_device(placement.local_devices[0]):
                    _attempt(group, train, on_error)
            except BaseException:
                pending.must_stop = True
                raise

    with deferred_signals() as pending:
        if len(placements) == 1:
            work(placements[0], pending)
        else:
            with ThreadPoolExecutor(len(placements)) as pool:
                threads = [pool.submit(work, placement, pending) for placement in placements]
                # Python handles a signal in this thread, which must wake if another received it.
                while wait(threads, timeout=0.05).not_done:
                    pass
                for thread in threads:
                    thread.result()
    return [*stopped, *(fit for group in queue for fit in group)]


def _attempt(
    fits: Sequence[Fit],
    train: Callable[[Sequence[Fit]], Sequence[Trained] | None],
    on_error: ErrorHandler | None,
) -> None:
    """Claims `fits`, trains those that still need it, and hands on the results."""
    try:
        with contextlib.ExitStack() as claims:
            claimed = [fit for fit in fits if claims.enter_context(fit.claim())]
            for fit, trained in zip(claimed, train(claimed) or (), strict=False):
                fit.finish(trained)
    except Exception as error:
        _fail(fits, error, on_error)


def _fail(fits: Sequence[Fit], error: Exception, on_error: ErrorHandler | None) -> None:
    if on_error is None:
        raise error
    for fit in fits:
        on_error(fit, error)
