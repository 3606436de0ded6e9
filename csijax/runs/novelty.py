"""Giving a run's model the means to say "unknown", without a look at any test person of its own."""

import numpy as np

from csijax.inference.heads.novelty import Known, knowing, points_of, threshold_for
from csijax.inference.model import Model
from csijax.runs.run import Run
from csijax.training.example_set import ExampleSet

_MOST_EXAMPLES = 1000  # of each training set and each held-out set
_FEWEST_PER_CLASS = 5


def with_novelty(run: Run, model: Model) -> Model:
    """`model` with the places of its classes, and the distance beyond which a movement is novel.

    That distance comes from people whom a model was not trained on: the validation people of a
    single fold, or, for a model of everyone, those that each fold's model held out.
    """
    folds, examples = run.plan.folds, run.examples
    if len(folds) == 1:
        known = fit_known(model, examples.subset(folds[0].train))
        distances = [held_out_distances(model, known, examples.subset(folds[0].validation))]
    else:
        known, distances = fit_known(model, examples), []
        for number, fold in enumerate(folds):
            own = run.fold_model(number)
            own_known = fit_known(own, examples.subset(fold.train))
            distances.append(held_out_distances(own, own_known, examples.subset(fold.test)))
    pooled = np.concatenate(distances)
    return knowing(model, known, threshold_for(pooled)) if len(pooled) else model


def fit_known(model: Model, training: ExampleSet) -> Known:
    return Known.fit(*_sample(model, training))


def held_out_distances(model: Model, known: Known, held_out: ExampleSet) -> np.ndarray:
    """Those of the recordings whose class the model has."""
    held_out = held_out.subset(np.flatnonzero(np.isin(held_out.labels, model.classes)))
    return known.distances(_sample(model, held_out)[0]) if len(held_out) else np.zeros(0)


def _sample(model: Model, examples: ExampleSet) -> tuple[np.ndarray, np.ndarray]:
    """The points and labels of all recordings, or of some of each class if they are very many."""
    order = np.argsort(examples.owners, kind="stable")
    recordings = np.split(order, np.flatnonzero(np.diff(examples.owners[order])) + 1)
    labels = examples.labels[[own[0] for own in recordings]]
    picks = []
    for name in np.unique(labels):
        own = np.flatnonzero(labels == name)
        count = max(_FEWEST_PER_CLASS, len(own) * _MOST_EXAMPLES // len(examples))
        picks += np.random.default_rng(0).permutation(own)[:count].tolist()
    signals = [examples.subset(recordings[pick]).signals for pick in picks]
    return points_of(model, signals), labels[picks]
