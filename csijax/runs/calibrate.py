"""`calibrate`: a model for one person, from a few of their labelled recordings."""

import dataclasses
import logging
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from csijax.config import Config
from csijax.datasets import DatasetLike, as_dataset
from csijax.datasets.selection import Selection
from csijax.errors import InputError, some_of
from csijax.files import PathLike, staged_folder
from csijax.inference.heads.adaptation import Adaptation
from csijax.inference.heads.novelty import Novelty
from csijax.inference.heads.stillness import Stillness, motion_peak
from csijax.inference.heads.temperature import Temperature
from csijax.inference.model import Model
from csijax.inference.predictor import Predictor, PredictorLike, load_predictor
from csijax.inference.provenance import SeenRecordings
from csijax.inference.storage import save_model
from csijax.runs.few_shot import Activations, rank_in_class
from csijax.runs.new_data import NewData
from csijax.scoring.intervals import clopper_pearson
from csijax.training.example_set import ExampleSet

_log = logging.getLogger(__name__)

_MOST_ROUNDS = 5


def calibrate(
    run: PredictorLike,
    data: DatasetLike,
    out: PathLike,
    *,
    select: Selection | None = None,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> dict[str, Any]:
    """Adapts a model to a few labelled recordings, and writes the result to `out`.

    This replaces an earlier calibration. A class without recordings is recognised as before, and a
    class that the model lacks is added.

    Args:
        run: The folder that `train` or `calibrate` wrote, or a `Predictor`.
        data: As for `crossval`, with at least two classes.
        out: A new or empty folder, which `predict`, `evaluate` and `export` take as a run.
        select: Use only recordings with these values, as in `{"subject": ["anna"]}`.
        fold, config, other_hardware: As for `load_predictor`.

    Returns:
        The `people`, the number of `recordings` of each class, the `added` classes, and `held_out`,
        which is None if no class has two recordings. It has the accuracy `before` and `after` on
        `count` recordings, each left out of the fit in turn. Those figures are noisy and flattered
        by recordings from one sitting: rely on their 95% `interval_before` and `interval_after`.
    """
    predictor = load_predictor(run, fold, config, other_hardware)
    model = predictor.model.with_heads(without=(Adaptation, Temperature))
    model = model.with_provenance(calibrated_on=None, score=None)
    new = NewData(Predictor(model, predictor.other_hardware), as_dataset(data), select)
    added = _added_classes(model, new.labels)
    with staged_folder(Path(out)) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(_compile, model)
            examples = new.examples(Path(scratch, "examples"))
        for caution in new.cautions:
            _log.warning("%s", caution)
        activations = Activations.of(model, examples, new.labels, added)
        held_out, temperature = estimate_accuracy(activations)
        adaptation = activations.fit(np.arange(len(new.labels)))
        model = model.with_heads(
            adaptation, temperature, _novelty(model, examples), _stillness(new)
        )
        seen = SeenRecordings.of(new.dataset, new.chosen)
        save_model(model.with_provenance(calibrated_on=seen), folder)
    return {
        "people": seen.people,
        "recordings": {name: new.labels.count(name) for name in model.classes},
        "added": added,
        "held_out": held_out,
    }


def _compile(model: Model) -> None:
    """Runs the network's programs once. Compiling them takes as long as cutting the examples."""
    blank = np.zeros((1, *model.example_shape), np.float32)
    model.activations(blank)
    model.embed(blank, np.zeros(1))


def _added_classes(model: Model, labels: Sequence[str]) -> list[str]:
    added, known = sorted(set(labels).difference(model.classes)), set(labels) & set(model.classes)
    if added and len(known) < len(model.classes):
        raise InputError(
            f"The model does not know {some_of(added)}. To add a class, it must learn to tell it "
            f"from every other, so give recordings of {some_of(sorted({*model.classes} - known))} "
            "too. Or leave the class out with `select=`."
        )
    if len(set(labels)) < 2:
        raise InputError(f"Calibrating needs at least two classes, and got only {labels[0]}.")
    return added


def _novelty(model: Model, examples: ExampleSet) -> Novelty | None:
    """Nothing near these recordings is novel. They replace those of an earlier calibration."""
    if not (novelty := model.head(Novelty)):
        return None
    points = model.embed(examples, examples.owners).astype(np.float32)
    return dataclasses.replace(
        novelty, centres=np.r_[novelty.centres[: len(model.classes)], points]
    )


def _stillness(new: NewData) -> Stillness:
    """Takes this person's motion for the classes that they recorded."""
    peaks: dict[str, list[Any]] = {label: [] for label in new.labels}
    for label, position in zip(new.labels, new.chosen, strict=True):
        peaks[label].append(motion_peak(new.dataset.load(position)))
    earlier = new.predictor.model.head(Stillness) or Stillness({})
    return Stillness(earlier.thresholds | Stillness.fit(peaks).thresholds)


def estimate_accuracy(
    activations: Activations, recordings: np.ndarray | None = None
) -> tuple[dict[str, Any] | None, Temperature | None]:
    """Estimates the accuracy and the temperature. A class's only recording is never held out."""
    recordings = np.arange(len(activations.classes)) if recordings is None else recordings
    classes = activations.classes[recordings]
    rounds = np.where(np.bincount(classes)[classes] > 1, rank_in_class(classes) % _MOST_ROUNDS, -1)
    if rounds.max() < 0:
        return None, None
    parts = [recordings[rounds == number] for number in range(rounds.max() + 1)]
    heads = [activations.fit(np.setdiff1d(recordings, part)) for part in parts]
    tested = np.concatenate(parts)
    true, after = activations.classes[tested], np.vstack([*map(activations.predict, parts, heads)])
    # One class's recordings come from one sitting and succeed or fail together, so they are worth
    # far fewer independent trials than their number.
    trials = np.sqrt(np.bincount(true)).sum()
    estimate: dict[str, Any] = {"count": len(tested)}
    for name, probabilities in (("before", activations.predict(tested)), ("after", after)):
        estimate[name] = float(np.mean(probabilities.argmax(axis=1) == true))
        estimate[f"interval_{name}"] = clopper_pearson(estimate[name], trials)
    return estimate, Temperature.fit(after, true)
