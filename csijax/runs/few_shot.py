"""Adapting a model to a few recordings, and scoring that on each test person of a run."""

import collections
import dataclasses
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from csijax.datasets.duplicates.search import find_copies
from csijax.datasets.labels.listing import FIRST_UNIX_TIME
from csijax.datasets.names import natural_order
from csijax.datasets.storage.index import Entry
from csijax.inference.heads.adaptation import Adaptation
from csijax.inference.model import Model
from csijax.runs.run import Run
from csijax.scoring import metrics
from csijax.scoring.summary import CalibratedScores
from csijax.signals.pooling import mean_by_owner
from csijax.training.example_set import ExampleSet

_log = logging.getLogger(__name__)

SHOTS = (1, 3, 5)


@dataclasses.dataclass(frozen=True, eq=False)
class Activations:
    """What a network makes of some recordings, from which to fit and test adaptations.

    Attributes:
        log_probabilities, features: One row for each example.
        owners: The number of each example's recording.
        classes: By that number, the recording's position among the classes, or −1 if it has none.
    """

    log_probabilities: np.ndarray
    features: np.ndarray
    owners: np.ndarray
    classes: np.ndarray
    added_classes: Sequence[str]

    @classmethod
    def of(
        cls, model: Model, examples: ExampleSet, labels: Sequence[str], added: Sequence[str] = ()
    ) -> "Activations":
        """`labels` are those of the recordings that the examples' owners number."""
        numbers = {name: number for number, name in enumerate([*model.trained_classes, *added])}
        log_probabilities, features = model.activations(examples)
        classes = np.array([numbers.get(label, -1) for label in labels])
        return cls(log_probabilities, features, examples.owners, classes, added)

    def fit(self, recordings: np.ndarray) -> Adaptation:
        rows = np.isin(self.owners, recordings)
        inputs = self.log_probabilities[rows], self.features[rows], self.classes[self.owners[rows]]
        return Adaptation.fit(*inputs, len(recordings), self.added_classes)

    def predict(self, recordings: np.ndarray, head: Adaptation | None = None) -> np.ndarray:
        """Computes (recording, class) probabilities, as `predict` does with or without the head."""
        rows = np.isin(self.owners, recordings)
        scores = self.log_probabilities[rows]
        scores = head.correct(scores, self.features[rows]) if head else scores
        return mean_by_owner(np.exp(scores), self.owners[rows])[recordings.argsort().argsort()]


def calibrated_scores(run: Run, folds: Sequence[int]) -> dict[str, CalibratedScores]:
    """Scores these folds after and before calibrating, for each number of recordings per class.

    A person's earliest recordings calibrate. Every number is tested on the same later ones.
    """
    if "subject" not in run.plan.split.fields:
        _log.warning("No calibrated scores: this split has no new people to calibrate to.")
        return {}
    sizes = collections.Counter((each.subject, each.label) for each in run.plan.recordings)
    counts = [count for count in SHOTS if count < np.median(list(sizes.values()))]
    outcomes = list(_outcomes(run, folds, counts)) if counts else []
    if not outcomes:
        _log.warning("No calibrated scores: they need two recordings per person and class.")
        return {}
    people = len({person for person, _ in outcomes})
    true, before, *after = np.concatenate([labels for _, labels in outcomes], axis=1)
    uncalibrated = metrics.scores(true, before)
    return {
        str(count): CalibratedScores(
            **vars(metrics.scores(true, predicted)), people=people, uncalibrated=uncalibrated
        )
        for count, predicted in zip(counts, after, strict=True)
    }


def earliest_first(entries: Sequence[Entry]) -> list[int]:
    """Orders positions in `entries` by date if all have one, or else by their names."""
    order = sorted(range(len(entries)), key=lambda i: natural_order(entries[i].recording.name))
    starts = [entry.started or 0 for entry in entries]
    return sorted(order, key=starts.__getitem__) if min(starts) > FIRST_UNIX_TIME else order


def rank_in_class(classes: np.ndarray) -> np.ndarray:
    """Counts, for each item, how many of its class come before it."""
    ranks = np.zeros(len(classes), np.intp)
    for is_member in classes == np.unique(classes)[:, None]:
        ranks[is_member] = range(is_member.sum())
    return ranks


def _outcomes(
    run: Run, folds: Sequence[int], counts: Sequence[int]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yields each person, and rows of labels: true, uncalibrated, and after each of `counts`."""
    plan = run.plan
    labels, people, captures = np.array(
        [(r.label, r.subject, r.capture) for r in plan.recordings]
    ).T
    copies = find_copies(plan.dataset.sketches().take(plan.chosen))
    for number in folds:
        model, test = run.model(number), run.examples.subset(plan.folds[number].test)
        if model is None:
            continue
        activations = Activations.of(model, test, labels.tolist())
        for person in plan.values("subject", plan.folds[number].test):
            theirs = np.intersect1d(test.owners, np.flatnonzero(people == person))
            theirs = theirs[
                earliest_first([plan.dataset.index.entries[plan.chosen[i]] for i in theirs])
            ]
            ranks, is_known = rank_in_class(labels[theirs]), activations.classes[theirs] >= 0
            early = theirs[ranks < max(counts)]
            copied = copies[np.isin(copies, early).any(axis=1)]
            # Windows of one capture are as good as copies of one another.
            is_window = bool(plan.dataset.index.window) & np.isin(captures[theirs], captures[early])
            later = theirs[(ranks >= max(counts)) & ~np.isin(theirs, copied) & ~is_window]
            if not (len(later) and is_known.any()):
                continue
            heads = [None, *(activations.fit(theirs[(ranks < n) & is_known]) for n in counts)]
            guesses = [activations.predict(later, head).argmax(axis=1) for head in heads]
            yield person, np.vstack([labels[later], np.array(model.classes)[np.array(guesses)]])
