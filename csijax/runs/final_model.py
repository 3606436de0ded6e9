"""Completing the model that `train` leaves, without a look at any test person of its own."""

import numpy as np

from csijax.inference.heads.novelty import Novelty
from csijax.inference.heads.temperature import Temperature
from csijax.inference.model import Model
from csijax.inference.provenance import HeldOutScore
from csijax.runs.run import Run
from csijax.scoring.summary import Summary
from csijax.training.example_set import ExampleSet

_MOST_EXAMPLES = 1000  # of each training set and each held-out set
_FEWEST_PER_CLASS = 5


def final_model(run: Run, fold: int | None, summary: Summary) -> Model | None:
    """Gives a fit's model its temperature, its novelty threshold and the run's held-out score."""
    model, confidence = run.model(fold), summary.confidence
    if model is None or confidence is None:
        return None
    headline = {name: getattr(summary, name, None) for name in HeldOutScore.__dataclass_fields__}
    score = HeldOutScore(**headline | {"calibration_error": confidence.error_after})  # type: ignore[arg-type]
    temperature = Temperature(confidence.temperature) if confidence.temperature else None
    model = run.with_origin(model, run.fold(fold).train).with_provenance(score=score)
    return model.with_heads(temperature, _novelty(run, model, fold))


def fit_novelty(model: Model, training: ExampleSet) -> Novelty:
    return Novelty.fit(*_sample(model, training))


def held_out_distances(model: Model, novelty: Novelty, held_out: ExampleSet) -> np.ndarray:
    """Measures the recordings whose class the model has."""
    held_out = held_out.subset(np.flatnonzero(np.isin(held_out.labels, model.classes)))
    return novelty.distances(_sample(model, held_out)[0]) if len(held_out) else np.zeros(0)


def _novelty(run: Run, model: Model, fold: int | None) -> Novelty | None:
    """Takes the threshold from the validation people, or from those that each fold held out."""
    examples = run.examples
    novelty = fit_novelty(model, examples.subset(run.fold(fold).train))
    distances = [held_out_distances(model, novelty, examples.subset(run.fold(fold).validation))]
    for number, other in enumerate(run.plan.folds if fold is None else ()):
        if fold_model := run.model(number):
            fitted = fit_novelty(fold_model, examples.subset(other.train))
            distances.append(held_out_distances(fold_model, fitted, examples.subset(other.test)))
    pooled = np.concatenate(distances)
    return novelty.with_threshold(pooled) if len(pooled) else None


def _sample(model: Model, examples: ExampleSet) -> tuple[np.ndarray, np.ndarray]:
    """Embeds and labels all recordings, or some of each class if they are very many."""
    owners, first = np.unique(examples.owners, return_index=True)
    labels, picks = examples.labels[first], []
    for name in np.unique(labels):
        members = np.flatnonzero(labels == name)
        count = max(_FEWEST_PER_CLASS, len(members) * _MOST_EXAMPLES // len(examples))
        picks += np.random.default_rng(0).permutation(members)[:count].tolist()
    chosen = examples.subset(np.flatnonzero(np.isin(examples.owners, owners[picks])))
    return model.embed(chosen, chosen.owners), labels[sorted(picks)]
