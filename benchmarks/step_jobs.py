"""One config's training step, in csijax and in PyTorch, from the same weights and inputs.

csijax runs the program that `crossval` runs, augmentation and imaging included. PyTorch gets its
inputs ready in memory. A job's result is the loss and the gradient's norm of its first step, with
dropout and augmentation off and every product in full float32. A GPU's usual TF32 products would
not do: they move an untrained ShuffleNet's gradient norm by up to 13%. See docs/results.md.
"""

import dataclasses
import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.race import Job, seconds_taken

CLASSES = 16
TOLERANCE = 0.002
_RUN_SECONDS = 0.1


class Case(NamedTuple):
    """A config, its examples' shape, and what the benchmark changes in it.

    Attributes:
        batch_size: In place of the config's.
        sizes: Fields of the architecture, which its twin in PyTorch takes too.
        fits: How many there are to train, as for the folds of a `crossval`.
    """

    config: str
    example: tuple[int, int]
    batch_size: int | None = None
    sizes: tuple[tuple[str, Any], ...] = ()
    fits: int = 1
    precision: str | None = None

    def load_config(self) -> Any:
        from csijax import load_config
        from csijax.config.overrides import with_changes

        config = load_config(self.config)
        changes = {f"model.{name}": size for name, size in self.sizes}
        changes["batch_size"] = self.batch_size or config.batch_size
        changes["precision"] = self.precision or config.precision
        if config.imaging:
            changes["imaging.size"] = self.example[0]
        return with_changes(config, changes).resolved()


def _start(steps: Any, case: Case) -> tuple[Any, Any]:
    """A first state and a batch, drawn by NumPy so that they are the same on every device."""
    import jax

    from csijax.training.batches import Batch

    random, size = np.random.default_rng(0), steps.config.batch_size
    # With biases of 0, a deep stack of batch norms and ReLUs amplifies rounding 30 times as much.
    ones = ("scale", "var", "bias") if steps.config.imaging else ("scale", "var")

    def fill(path: tuple, array: Any) -> Any:
        part, name = _name(path[:1]), _name(path[-1:])
        if jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
            return jax.random.key(0)
        if part == "weights" and array.ndim > 1:
            variance = (2 if array.ndim == 4 else 1) / math.prod(array.shape[:-1])
            return random.standard_normal(array.shape, np.float32) * math.sqrt(variance)
        return np.full(array.shape, part != "optimizer" and name in ones, array.dtype)

    scaling = np.ones(case.example[1], np.float32)
    state = jax.tree.map_with_path(fill, steps.start.eval_shape(0, scaling, scaling))
    walks = random.standard_normal((size, *case.example), np.float32).cumsum(1) / 10
    return state, Batch(walks, random.integers(CLASSES, size=size, dtype=np.int32))


def _name(path: tuple) -> str:
    import jax

    return jax.tree_util.keystr(path, simple=True, separator=".")


def write_handover(case: Case, path: Path) -> None:
    """Writes the weights and the network's inputs for `torch_job`."""
    import jax

    from csijax.training.step import Steps

    config = case.load_config()
    state, batch = _start(Steps(config, case.example, CLASSES), case)
    weights = {_name(key): w for key, w in jax.tree.leaves_with_path(state.weights["network"])}
    inputs = jax.jit(config.imaging)(batch.signals) if config.imaging else batch.signals
    facts = {"network": type(config.model).__name__, "smoothing": config.label_smoothing}
    np.savez(path, inputs=inputs, labels=batch.classes, **facts, **weights)


class _Trainer:
    """What one of the scheduler's threads holds: some fits, their batches and their program."""

    def __init__(self, steps: Any, case: Case, placement: Any) -> None:
        import jax

        from csijax.training.step import Timetable, map_values

        def repeated(tree: Any, *counts: int) -> Any:
            return map_values(lambda array: np.tile(array, counts + (1,) * array.ndim), tree)

        state, batch = _start(steps, case)
        timetable, fits = Timetable(np.int32(10**6), np.float32(100)), placement.fits
        self.states, self.timetables = jax.device_put(
            repeated((state, timetable), fits), placement.replicated
        )
        stack = repeated(batch, fits, placement.steps_per_dispatch)
        self.stack = jax.device_put(stack, placement.by_row)
        self.program, self.fits = steps.program(placement), fits
        self.beta1 = steps.config.optimizer.beta1

    def advance(self, steps: int) -> None:
        """As in the training loop, a dispatch is queued while the one before it runs."""
        running, most = None, self.stack.classes.shape[1]
        for first in range(0, steps, most):
            counts = np.full(self.fits, min(most, steps - first), np.int32)
            self.states, queued = self.program(self.states, self.stack, counts, self.timetables)
            if running is not None:
                running.block_until_ready()
            running = queued
        queued.block_until_ready()

    def first_step(self) -> np.ndarray:
        """The last fit's loss and gradient norm. The first moment is now (1 − β₁) × gradient."""
        import jax
        import optax

        self.advance(1)
        found = optax.tree.get_all_with_path(self.states.optimizer, "mu")
        moments = jax.tree.leaves([moment for _, moment in found])
        squares = sum(np.square(np.array(moment)[-1], dtype=float).sum() for moment in moments)
        return np.array([np.array(self.states.totals)[-1, 0], squares**0.5 / (1 - self.beta1)])


def _placements(steps: Any, case: Case, runtime: dict[str, Any]) -> list[Any]:
    """As for the config's own batch size, which a case may have lowered to save time."""
    from csijax import Runtime, load_config
    from csijax.training.placement import place_fits

    factor = load_config(case.config).batch_size / steps.config.batch_size
    cost = dataclasses.replace(steps.cost, flops=factor * steps.cost.flops)
    return place_fits(case.fits, cost, math.inf, Runtime(**runtime))


def _exact(config: Any) -> Any:
    from csijax.signals.augmentation import Augmentation

    rates = {name: 0.0 for name in vars(config.model) if "dropout" in name}
    model = dataclasses.replace(config.model, **rates)
    return dataclasses.replace(
        config, model=model, augmentation=Augmentation(), precision="float32"
    )


def exact_result(case: Case, **runtime: Any) -> np.ndarray:
    """The loss and gradient norm of csijax's first step, as the module's docstring describes."""
    import jax

    from csijax.training.step import Steps

    with jax.default_matmul_precision("highest"):
        steps = Steps(_exact(case.load_config()), case.example, CLASSES)
        return _Trainer(steps, case, _placements(steps, case, runtime)[0]).first_step()


def csijax_job(case: Case, check: bool = True, **runtime: Any) -> Job:
    """The case's fits, placed as the scheduler places them with these `Runtime` settings."""
    import jax

    from csijax.training.step import Steps

    config, started = case.load_config(), time.perf_counter()
    steps = Steps(config, case.example, CLASSES)
    placements = _placements(steps, case, runtime)
    steps.program(placements[0])
    compile_seconds = time.perf_counter() - started
    trainers = [_Trainer(steps, case, placement) for placement in placements]
    result = trainers[0].first_step()
    if check and (jax.default_backend() != "cpu" or _exact(config) != config):
        result = exact_result(case, **runtime)
    count = math.ceil(_RUN_SECONDS / seconds_taken(lambda: trainers[0].advance(1)))
    threads = ThreadPoolExecutor(len(trainers))

    def run() -> None:
        list(threads.map(lambda trainer: trainer.advance(count), trainers))

    at_once = sum(trainer.fits for trainer in trainers)
    return Job(run, result, compile_seconds, count * at_once, f"{at_once} at once")


def torch_job(
    case: Case, handover: Path, tuned: bool = True, compiled: bool = False, threads: int = 0
) -> Job:
    """One fit in PyTorch.

    Args:
        tuned: Use channels-last images, fused Adam, denormals flushed to zero, cuDNN's search for
            algorithms and, on a GPU or if the case asks for bfloat16, autocast.
    """
    import torch

    from benchmarks import torch_models

    torch.set_flush_denormal(tuned)  # Before its threads start, which inherit the setting.
    torch.set_num_threads(threads or torch.get_num_threads())
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layout = torch.channels_last if tuned else torch.contiguous_format
    stored = dict(np.load(handover))
    inputs, labels = (torch.from_numpy(stored.pop(key)).to(device) for key in ("inputs", "labels"))
    name, smoothing = str(stored.pop("network")), float(stored.pop("smoothing"))
    sizes = {"channels": case.example[1]} if name == "MotionNet" else dict(case.sizes)
    model, labels = torch_models.twin(name, CLASSES, stored, **sizes), labels.long()
    model.to(device, memory_format=layout)
    if inputs.ndim == 4:
        inputs = inputs.permute(0, 3, 1, 2).contiguous(memory_format=layout)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(parameters, 1e-4, fused=tuned or None)

    def step(forward: Any, is_mixed: bool) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=is_mixed):
            logits = forward(inputs)
            loss = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=smoothing)
            loss = loss + model.penalty(labels) if hasattr(model, "penalty") else loss
        loss.backward()
        optimizer.step()
        return loss

    for layer in model.modules():
        layer.training = not isinstance(layer, torch.nn.Dropout)
    torch.backends.cudnn.allow_tf32 = False
    loss = step(model, is_mixed=False)
    norm = torch.nn.utils.get_total_norm([parameter.grad.double() for parameter in parameters])
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = True, tuned
    model.train()
    forward = torch.compile(model) if compiled else model
    # A GPU is waited for only now and then, so that Python can run ahead of it.
    count = 10 if device == "cuda" else 1

    def run() -> None:
        for _ in range(count):
            loss = step(forward, tuned and (device == "cuda" or case.precision == "bfloat16"))
        loss.item()

    result = np.array([loss.item(), norm.item()])
    return Job(run, result, seconds_taken(run) if compiled else 0, count)
