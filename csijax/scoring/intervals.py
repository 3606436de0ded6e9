"""Confidence intervals: how far a score would move with other test people, rooms or days.

One person's recordings succeed and fail together, so they are not independent trials.
"""

import dataclasses

import numpy as np
from scipy import special

from csijax.scoring.metrics import METRICS, Metrics, confusion_metrics

LEVEL = 0.95
# With fewer, even the span from the worst group to the best misses the median in over 5% of runs.
ENOUGH_GROUPS = 6
_TAIL = (1 - LEVEL) / 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Interval(Metrics[list[float] | None]):
    """Each metric's `[low, high]`, or None if only one group was tested.

    Attributes:
        level: The confidence level, 0.95.
        people: The number of test groups, which are people unless the split holds out others.
        too_few: Whether those are too few to rely on the score or its interval.
    """

    level: float
    people: int
    too_few: bool


def group_interval(counts: np.ndarray, captures: int | None = None) -> Interval:
    """Computes Korn and Graubard's 95% interval of each pooled score.

    Leaving out each group in turn (the jackknife) gives a score's variance, and so the number of
    independent trials that the recordings are worth. The interval is Clopper and Pearson's for that
    many trials, widened by Student's t for the number of groups.

    Args:
        counts: (group, seed, true, predicted). Scores are averaged over the seeds.
        captures: The number of captures behind the counts. Windows of one count as one trial.
    """
    groups, pooled = len(counts), counts.sum(axis=0)
    bounds: dict[str, list[float] | None] = dict.fromkeys(METRICS)
    if groups > 1:
        trials = max(groups, captures or pooled[0].sum())
        without_each = confusion_metrics(pooled - counts)
        for name, scores in confusion_metrics(pooled).items():
            variance = (groups - 1) * without_each[name].mean(axis=1).var()
            bounds[name] = _bounds(float(scores.mean()), variance, groups, trials)
    return Interval(**bounds, level=LEVEL, people=groups, too_few=groups < ENOUGH_GROUPS)


def _bounds(score: float, variance: float, groups: int, count: int) -> list[float]:
    # Groups that happen to agree do not make a score surer than independent captures would.
    trials = min(count, score * (1 - score) / variance) if variance and 0 < score < 1 else count
    trials *= (special.stdtrit(count - 1, _TAIL) / special.stdtrit(groups - 1, _TAIL)) ** 2
    return clopper_pearson(score, trials)


def clopper_pearson(share: float, trials: float) -> list[float]:
    """Computes the exact binomial 95% interval of a share of so many independent trials."""
    right, wrong = trials * share, trials * (1 - share)
    return [
        float(special.betaincinv(right, wrong + 1, _TAIL)) if right else 0.0,
        float(special.betaincinv(right + 1, wrong, 1 - _TAIL)) if wrong else 1.0,
    ]
