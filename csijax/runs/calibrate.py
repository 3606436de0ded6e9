"""`calibrate`: a model for one person, from a few of their labelled recordings."""

import dataclasses
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from csijax.config import Config
from csijax.datasets import Dataset, selection
from csijax.datasets.duplicates.search import signatures
from csijax.errors import InputError
from csijax.files import PathLike, staged_folder
from csijax.inference.heads.adaptation import PREFIX, Evidence, gather
from csijax.inference.heads.novelty import also_knowing
from csijax.inference.heads.temperature import fit_temperature
from csijax.inference.model import Model, load_model
from csijax.inference.predictor import Predictor
from csijax.runs.known import CALIBRATED
from csijax.runs.unseen import Unseen

_MOST_ROUNDS = 5


def calibrate(
    run: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    select: selection.Selection | None = None,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> dict[str, Any]:
    """Writes to `out` the model of `run`, adapted to the recordings of `data`.

    It replaces an earlier calibration. A class without recordings is recognised as before.

    Args:
        data: A folder that `prepare` wrote, with at least two of the model's classes.
        out: A new or empty folder, which `predict`, `evaluate` and `export` take as a run.
        select: Use only recordings with these values, as in `{"subject": ["anna"]}`.

    Returns:
        The `people`, the number of `recordings` of each class, and `held_out`: the accuracy
        `before` and `after` on `count` of them, each left out of the fit in turn, or None.
    """
    model = _uncalibrated(load_model(run, fold, config))
    unseen = Unseen.of(Predictor(model, other_hardware), Dataset(data), select or {})
    _check_classes(model, set(unseen.labels))
    with staged_folder(Path(out)) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(_compile, model)
            examples = unseen.examples(Path(scratch, "examples"))
        evidence = gather(model, examples.signals, examples.owners, unseen.labels)
        held_out, temperature = _cross_validate(evidence)
        summary = {
            "people": sorted({recording.subject for recording in unseen.recordings}),
            "recordings": {name: unseen.labels.count(name) for name in model.classes},
            "held_out": held_out,
        }
        entries = [unseen.dataset.index.entries[index] for index in unseen.chosen]
        digests = {entry.digest: entry.recording.name for entry in entries}
        facts = {"temperature": temperature, CALIBRATED[0]: {**summary, "digests": digests}}
        arrays = evidence.fit(range(len(entries))) | signatures(unseen.dataset, unseen.chosen)
        owned = (np.flatnonzero(examples.owners == number) for number in range(len(entries)))
        model = also_knowing(model, [examples.stack(own) for own in owned])
        extras = {**model.extras, **{PREFIX + name: array for name, array in arrays.items()}}
        dataclasses.replace(model, extras=extras, facts={**model.facts, **facts}).save(folder)
    return summary


def turns(classes: np.ndarray) -> np.ndarray:
    """For each item, how many of its class come before it."""
    counts = np.zeros(len(classes), np.intp)
    for own in classes == np.unique(classes)[:, None]:
        counts[own] = range(own.sum())
    return counts


def _compile(model: Model) -> None:
    """Runs the network's programs once. Compiling them takes as long as cutting the examples."""
    blank = np.zeros((1, *model.example_shape), np.float32)
    gather(model, list(blank), np.zeros(1, np.intp), model.classes[:1])
    also_knowing(model, [blank])


def _uncalibrated(model: Model) -> Model:
    """Without an earlier head, and without the score, which would be another model's."""
    extras = {name: array for name, array in model.extras.items() if not name.startswith(PREFIX)}
    facts = {name: own for name, own in model.facts.items() if name not in (CALIBRATED[0], "score")}
    return dataclasses.replace(model, extras=extras, facts=facts)


def _check_classes(model: Model, labels: set[str]) -> None:
    if unknown := sorted(labels.difference(model.classes)):
        raise InputError(
            f"The model knows {', '.join(model.classes)}, and not {', '.join(unknown)}. Choose "
            "its classes with --select label=A,B, or train a new model."
        )
    if len(labels) < 2:
        raise InputError(f"Calibrating needs at least two classes, and got only {min(labels)}.")


def _cross_validate(evidence: Evidence) -> tuple[dict[str, float] | None, float | None]:
    """The held-out accuracy and the temperature. A class's only recording is never held out."""
    classes = evidence.classes
    rounds = np.where(np.bincount(classes)[classes] > 1, turns(classes) % _MOST_ROUNDS, -1)
    if rounds.max() < 0:
        return None, None
    parts = [np.flatnonzero(rounds == number) for number in range(rounds.max() + 1)]
    heads = [evidence.fit(np.delete(np.arange(len(classes)), part)) for part in parts]
    after = np.concatenate(list(map(evidence.probabilities, parts, heads)))
    tested = np.concatenate(parts)
    accuracy = {
        name: float(np.mean(probabilities.argmax(axis=1) == classes[tested]))
        for name, probabilities in (("before", evidence.probabilities(tested)), ("after", after))
    }
    return {**accuracy, "count": len(tested)}, fit_temperature(after, classes[tested])
