"""A baseline that costs next to nothing: ridge regression on each channel's mean and deviation."""

from collections.abc import Iterable

import numpy as np

from csijax.runs.plan import RunPlan
from csijax.scoring.metrics import Scores
from csijax.training.example_set import ExampleSet

_RIDGE = 0.01  # of each standardised feature's variance
_MOST_FEATURES = 2048


def score_baseline(plan: RunPlan, examples: ExampleSet, folds: Iterable[int]) -> Scores:
    """Fits the baseline to each fold's training examples, and scores it as the recipe is scored."""
    features = examples.statistics.reshape(len(examples), -1)
    features = features[:, :: -(-features.shape[1] // _MOST_FEATURES)]
    targets = (examples.labels[:, None] == plan.classes).astype(float)
    votes = {}
    for number in folds:
        train, test = plan.folds[number].train, plan.folds[number].test
        x = (features - features[train].mean(axis=0)) / (features[train].std(axis=0) + 1e-9)
        covariance = x[train].T @ x[train] + _RIDGE * len(train) * np.eye(x.shape[1])
        weights = np.linalg.solve(covariance, x[train].T @ targets[train])
        votes[number] = [x[test] @ weights + targets[train].mean(axis=0)]
    predictions = plan.predictions(votes)
    return (predictions if plan.counts_examples else predictions.by_recording()).scores()
