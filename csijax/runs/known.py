"""The people and recordings that a model was trained or calibrated on."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from csijax.datasets import Dataset, Recording
from csijax.datasets.duplicates.search import find_known
from csijax.datasets.names import merge_spellings
from csijax.inference.heads import adaptation
from csijax.inference.model import Model

# The entry of a model's facts, and the prefix of the signatures in its extras.
TRAINED, CALIBRATED = ("trained_on", ""), ("calibrated_on", adaptation.PREFIX)


def people(model: Model) -> list[str]:
    return sorted({person for _, seen in _stages(model) for person in seen["people"]})


def recordings(model: Model, dataset: Dataset, chosen: Sequence[int]) -> dict[str, str]:
    """Each of the `chosen` that the model has seen, whole or in part, and its name back then."""
    entries = [dataset.index.entries[index] for index in chosen]
    found: dict[int, str] = {}
    for prefix, seen in _stages(model):
        own = {n.removeprefix(prefix): a for n, a in model.extras.items() if n.startswith(prefix)}
        if "copies/names" in own:
            found |= find_known(dataset, chosen, own)
        digests = seen["digests"]
        found |= {i: digests[e.digest] for i, e in enumerate(entries) if e.digest in digests}
    return {entries[position].recording.name: found[position] for position in sorted(found)}


def with_model_spelling(model: Model, recordings: Sequence[Recording]) -> list[Recording]:
    """`recordings` with their people and classes spelt as the model spells them."""
    subjects = _respelt("subject", people(model), {own.subject for own in recordings})
    labels = _respelt("label", model.classes, {own.label for own in recordings})
    return [
        dataclasses.replace(own, subject=subjects[own.subject], label=labels[own.label])
        for own in recordings
    ]


def _respelt(field: str, known: Sequence[str], new: set[str]) -> dict[str, str]:
    # Listed twice, the known spelling is the commonest.
    return merge_spellings(field, [*known, *known, *new])


def _stages(model: Model) -> list[tuple[str, Mapping[str, Any]]]:
    stages = (TRAINED, CALIBRATED)
    return [(prefix, model.facts[name]) for name, prefix in stages if name in model.facts]
