"""Whether one run beats another on the same people, with no assumption of normality."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csijax.scoring.intervals import LEVEL

# Up to this many people every flip of signs is tried, and beyond it as many random ones.
EXACT_PEOPLE = 15

_ROUNDING = 1e-12


def paired_difference(differences: ArrayLike) -> dict[str, Any]:
    """The mean of one difference per person, with a two-sided sign-flip test of zero.

    Flipping a subset's signs raises the mean just when the subset's own mean is negative, so the
    subsets' means give both the p-value and the 95% `interval` of all shifts that the test accepts.
    With under six people it accepts every shift, and the interval is None.
    """
    values = np.asarray(differences, float)
    means = np.sort(_subset_weights(len(values)) @ values)
    flips = len(means) + 1
    against = min(np.sum(means <= _ROUNDING), np.sum(means >= -_ROUNDING))
    outside = int(flips * (1 - LEVEL) / 2)
    return {
        "difference": float(values.mean()),
        "interval": [float(means[outside - 1]), float(means[-outside])] if outside else None,
        "wins": int(np.sum(values > _ROUNDING)),
        "losses": int(np.sum(values < -_ROUNDING)),
        "p": min(1.0, 2 * (int(against) + 1) / flips),
    }


def smallest_p(people: int) -> float:
    """The p-value of a run that wins on every person."""
    return 2 / (len(_subset_weights(people)) + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: below 0.05, the chance of any false finding among all is under 5%."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


@functools.lru_cache(1)
def _subset_weights(people: int) -> np.ndarray:
    """(subset, person): each row takes the mean of one subset that is not empty."""
    if people <= EXACT_PEOPLE:
        members = (np.arange(2**people)[:, None] >> np.arange(people) & 1).astype(bool)
    else:
        members = np.random.default_rng(0).integers(2, size=(2**EXACT_PEOPLE, people), dtype=bool)
    members = members[members.any(axis=1)]
    return members / members.sum(axis=1, keepdims=True)
