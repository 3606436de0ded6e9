"""How far a score would move with other test people.

One person's recordings succeed and fail together, so they are not independent trials.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from csijax.scoring.metrics import confusion_scores

LEVEL = 0.95
# With fewer, even the span from the worst person to the best misses the median in over 5% of runs.
ENOUGH_PEOPLE = 6

_TAIL = (1 - LEVEL) / 2


def person_interval(confusions: ArrayLike) -> dict[str, Any]:
    """95% intervals for the pooled scores, from counts of shape (person, true, predicted).

    Leaving out each person in turn (the jackknife) gives a score's variance, and so the number of
    independent trials that the recordings are worth. The interval is Clopper and Pearson's for that
    many trials, widened by Student's t for the number of people, as Korn and Graubard propose.

    Returns:
        `level`, `people`, `too_few`, and `[low, high]` under the name of each score. With one
        person there is no interval, and each score has None.
    """
    counts = np.asarray(confusions)
    people, pooled = len(counts), counts.sum(axis=0)
    scores = confusion_scores(pooled)
    facts = {"level": LEVEL, "people": people, "too_few": people < ENOUGH_PEOPLE}
    if people < 2:
        return facts | dict.fromkeys(scores)
    without_each = confusion_scores(pooled - counts)
    return facts | {
        name: _bounds(float(score), (people - 1) * without_each[name].var(), people, pooled.sum())
        for name, score in scores.items()
    }


def _bounds(score: float, variance: float, people: int, count: int) -> list[float]:
    # People who happen to agree do not make a score surer than independent recordings would.
    trials = min(count, score * (1 - score) / variance) if variance and 0 < score < 1 else count
    trials *= (special.stdtrit(count - 1, _TAIL) / special.stdtrit(people - 1, _TAIL)) ** 2
    right, wrong = trials * score, trials * (1 - score)
    return [
        float(special.betaincinv(right, wrong + 1, _TAIL)) if right else 0.0,
        float(special.betaincinv(right + 1, wrong, 1 - _TAIL)) if wrong else 1.0,
    ]
