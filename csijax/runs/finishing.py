"""What a run writes once its folds are trained: scores, the model and the report."""

import importlib.metadata
import platform
from collections.abc import Mapping
from typing import Any

import numpy as np

from csijax.inference.model import Model
from csijax.reporting.example_plots import EXAMPLES_PER_CLASS
from csijax.reporting.report import write_report
from csijax.runs.deployment import complete
from csijax.runs.few_shot import calibrated_scores
from csijax.runs.novelty import with_novelty
from csijax.runs.run import Run
from csijax.runs.workdir import FORMAT_VERSION
from csijax.scoring.confidence import calibration_scores
from csijax.scoring.results import prediction_rows, summarize
from csijax.training.example_set import ExampleSet
from csijax.training.trainer import network_inputs

_PACKAGES = ("csijax", "jax", "flax", "optax", "numpy")


def finish(run: Run, identity: Mapping[str, Any], model: Model | None, calibration: bool) -> None:
    """Pools the folds that have finished. `model`, if any, is the one that the run leaves."""
    results = {
        "format_version": FORMAT_VERSION,
        **identity,
        **summarize(run.plan, run.finished),
        **_circumstances(run),
    }
    results["confidence"] = calibration_scores(run)
    if calibration:
        results["calibrated"] = calibrated_scores(run)
    if model:
        with_novelty(run, complete(model, results)).save(run.workdir.path / "model")
    write_report(
        run.workdir.path, results, samples(run.fold_model(min(run.finished)), run.examples)
    )
    run.workdir.write_results(results, prediction_rows(run.plan, run.finished))


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {**packages, "python": platform.python_version()}


def _circumstances(run: Run) -> dict[str, Any]:
    folds, recordings = run.finished.values(), run.plan.recordings
    steps, seconds, waiting = (
        sum(fold.timing[name] for fold in folds) for name in ("steps", "seconds", "waiting")
    )
    seen = steps * run.config.batch_size or sum(len(run.plan.folds[n].train) for n in run.finished)
    return {
        "data": {
            "name": run.dataset.path.name,
            "recordings": len(recordings),
            "people": len({recording.subject for recording in recordings}),
            "classes": len(run.plan.classes),
            "trimmed": run.dataset.index.trimmed,
        },
        "throughput": {
            "ms_per_step": 1000 * seconds / steps if steps else None,
            "examples_per_second": seen / seconds,
            "training_seconds": seconds,
            "input_wait_share": waiting / seconds,
        },
        "devices": sorted({device for fold in folds for device in fold.devices}),
        "versions": versions(),
    }


def samples(model: Model, examples: ExampleSet) -> dict[str, np.ndarray]:
    """A few examples of each class, spread over its recordings, as a network sees them."""
    picks = {}
    for name in np.unique(examples.labels).tolist():
        own = np.flatnonzero(examples.labels == name)
        parts = np.array_split(own, min(len(own), EXAMPLES_PER_CLASS))
        picks[name] = [part[len(part) // 2] for part in parts]
    signals = examples.stack(np.concatenate(list(picks.values())))
    inputs = network_inputs(model, signals)
    ends = np.cumsum([len(own) for own in picks.values()])
    return dict(zip(picks, np.split(inputs, ends[:-1]), strict=True))
