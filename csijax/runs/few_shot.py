"""`crossval --calibration`: the scores after calibrating to each test person."""

import collections
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from csijax.datasets.duplicates.search import find_copies
from csijax.datasets.names import natural_order
from csijax.datasets.storage.index import Entry
from csijax.inference.heads.adaptation import gather
from csijax.runs.calibrate import turns
from csijax.runs.run import Run
from csijax.scoring import metrics

_log = logging.getLogger(__name__)

SHOTS = (1, 3, 5)

_UNIX_TIME_FROM = 1e9  # Smaller times count from a recorder's start, which tells nothing.


def calibrated_scores(run: Run) -> dict[str, dict[str, Any]]:
    """For each number of recordings per class, the scores after and before calibrating.

    A person's earliest recordings calibrate. Every number is tested on the same later ones.
    """
    plan, folds = run.plan, [run.plan.folds[number] for number in run.finished]
    if any(set(plan.people(fold.train)) & set(plan.people(fold.test)) for fold in folds):
        _log.warning("No calibrated scores: this split has no new people to calibrate to.")
        return {}
    sizes = collections.Counter((own.subject, own.label) for own in plan.recordings)
    counts = [count for count in SHOTS if count < np.median(list(sizes.values()))]
    outcomes = list(_outcomes(run, counts)) if counts else []
    if not outcomes:
        _log.warning("No calibrated scores: they need two recordings per person and class.")
        return {}
    people = len({person for person, _ in outcomes})
    true, before, *after = np.concatenate([labels for _, labels in outcomes], axis=1)
    shared = {"people": people, "uncalibrated": metrics.scores(true, before)}
    return {
        str(count): metrics.scores(true, predicted) | shared
        for count, predicted in zip(counts, after, strict=True)
    }


def earliest_first(entries: Sequence[Entry]) -> list[int]:
    """Positions in `entries`: by date where all have one, or else by the numbers in their names."""
    order = sorted(range(len(entries)), key=lambda i: natural_order(entries[i].recording.name))
    starts = [entry.started or 0 for entry in entries]
    return sorted(order, key=starts.__getitem__) if min(starts) > _UNIX_TIME_FROM else order


def _outcomes(run: Run, counts: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    """Each person, and rows of labels: true, uncalibrated, and after each of `counts`."""
    recordings = run.plan.recordings
    labels = np.array([recording.label for recording in recordings])
    copies = np.array(find_copies(run.dataset, run.chosen), np.intp).reshape(-1, 2)
    for number in run.finished:
        model, test = run.fold_model(number), run.examples.subset(run.plan.folds[number].test)
        evidence = gather(model, test.signals, test.owners, labels.tolist())
        for person in run.plan.people(run.plan.folds[number].test):
            own = np.array([i for i in np.unique(test.owners) if recordings[i].subject == person])
            own = own[earliest_first([run.dataset.index.entries[run.chosen[i]] for i in own])]
            turn, is_known = turns(labels[own]), evidence.classes[own] >= 0
            copied = copies[np.isin(copies, own[turn < max(counts)]).any(axis=1)]
            later = own[(turn >= max(counts)) & ~np.isin(own, copied)]
            if not (len(later) and is_known.any()):
                continue
            heads = [None, *(evidence.fit(own[(turn < count) & is_known]) for count in counts)]
            guesses = [evidence.probabilities(later, head).argmax(axis=1) for head in heads]
            yield person, np.vstack([labels[later], np.array(model.classes)[np.array(guesses)]])
