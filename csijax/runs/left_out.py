"""Keeping copies of training recordings out of every score."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from csijax.datasets.splits import Fold
from csijax.errors import InputError
from csijax.scoring.results import Plan

_log = logging.getLogger(__name__)

_MOST_NAMED = 5


def without_copies(plan: Plan, copies: Sequence[tuple[int, int]]) -> Plan:
    """`plan` without the test and validation examples whose recording has a copy in training.

    `copies` are pairs of positions in `plan.recordings`. A fold that loses all its tests goes too.
    """
    if not copies:
        return plan
    held_out, original = np.array([*copies, *(pair[::-1] for pair in copies)]).T
    folds, left_out = [], {}
    for fold in plan.folds:
        is_leak = np.isin(original, plan.owners[fold.train])
        is_tested = is_leak & np.isin(held_out, plan.owners[fold.test])
        for copy, source in zip(held_out[is_tested], original[is_tested], strict=True):
            left_out[plan.recordings[copy].name] = plan.recordings[source].name
        validation, test = (
            part[~np.isin(plan.owners[part], held_out[is_leak])]
            for part in (fold.validation, fold.test)
        )
        if len(test):
            folds.append(Fold(fold.train, validation, test))
    named = "".join(f"\n  {a} copies {b}" for a, b in list(left_out.items())[:_MOST_NAMED])
    if not folds:
        raise InputError(
            "Every test recording is a copy of a training recording. `csijax audit` lists them: "
            f"remove them, and run `csijax prepare` again.{named}"
        )
    if left_out:
        _log.warning(
            "Copies of training recordings are not scored (%d; `csijax audit` lists all):%s",
            *(len(left_out), named),
        )
    return dataclasses.replace(plan, folds=folds, left_out=left_out)
