"""What a model must carry to be used far from its run."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from csijax.datasets import Dataset
from csijax.inference.expected_input import ExpectedInput, Layout, mean_rate
from csijax.inference.model import Model
from csijax.inference.receivers import receiver_mark

_SCORE = ("split", "protocol", "unit", "macro_f1", "accuracy", "count", "people_on_both_sides")


def describe_input(
    dataset: Dataset, trained: Sequence[int], scored: Sequence[int] = ()
) -> dict[str, Any]:
    """The `ExpectedInput` of the `trained` recordings, as JSON values. Reads one of each kind.

    It accepts the `scored` ones as they are, so that `predict` treats them as their test did.
    """
    index, accepted = dataset.index, sorted({*trained, *scored})
    entries = [index.entries[position] for position in trained]
    kinds = collections.defaultdict(list)
    for position in accepted:
        kinds[index.entries[position].kind].append(position)
    samples = [dataset.load(own[0]) for own in sorted(kinds.values(), key=len, reverse=True)]
    layouts = [list(map(Layout.of, captures)) for captures in zip(*samples, strict=True)]
    untimed = (own.rate for captures in samples for own in captures if own.timestamps is None)
    rates = {i: mean_rate(index.entries[i].packets, index.entries[i].seconds) for i in accepted}
    names = [entry.recording.name for entry in entries]
    expected = ExpectedInput(
        receivers=list(index.receivers),
        receiver_mark=receiver_mark(names, index.receivers[0]) if index.receivers[1:] else "",
        layouts=[[one for i, one in enumerate(own) if one not in own[:i]] for own in layouts],
        rate=float(np.median([rates[position] for position in trained])),
        rate_range=[min(rates.values()), max(rates.values())],
        untimed_rate=next(untimed, None),
        seconds=float(np.median([entry.seconds for entry in entries])),
        read_options=dict(index.read_options),
        trimmed=index.trimmed,
    )
    return dataclasses.asdict(expected)


def complete(model: Model, results: Mapping[str, Any]) -> Model:
    """`model` with its temperature and the run's held-out score."""
    confidence = results["confidence"]
    facts = {
        **model.facts,
        "temperature": confidence["temperature"],
        "score": {
            **{name: results[name] for name in _SCORE},
            "calibration_error": confidence["error_after"],
        },
    }
    return dataclasses.replace(model, facts=facts)
