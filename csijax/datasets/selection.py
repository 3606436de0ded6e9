"""Choosing the recordings that a run uses, and the field that it predicts."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from csijax.datasets.names import as_name
from csijax.datasets.recording import Recording
from csijax.errors import InputError, some_of, unknown_name, wrong_type

Selection = Mapping[str, Collection[Any] | str]

_MAX_NUMERIC_CLASSES = 23


def normalize(selection: Selection | None) -> dict[str, list[str]]:
    """Gives each field a sorted list of values as text, also where one value stands alone."""
    if not isinstance(selection, Mapping | None):
        raise wrong_type("select", selection, "a dict such as {'label': ['walk', 'fall']}")
    return {
        field: sorted(map(as_name, [values] if np.isscalar(values) else values))
        for field, values in (selection or {}).items()
    }


def with_target(recordings: Sequence[Recording], target: str) -> list[Recording]:
    """Makes the field `target` each recording's label. The old label becomes `activity`."""
    if target == "label":
        return list(recordings)
    if target not in recordings[0].fields:
        raise unknown_name("target", target, recordings[0].fields)
    if blank := [recording.name for recording in recordings if not recording.fields[target]]:
        raise InputError(
            f"{len(blank):,} recordings have no {target} to predict ({some_of(blank, 3)}). Fill "
            "it in, or leave them out with `select=`."
        )
    if target != "subject":  # People are often numbered.
        values = {recording.fields[target] for recording in recordings}
        check_not_quantity(f"The values of {target}", values, "put a letter in front of it")
    return [
        dataclasses.replace(r, label=r.fields[target], metadata={"activity": r.label, **r.metadata})
        for r in recordings
    ]


def check_not_quantity(what: str, values: Collection[str], remedy: str) -> None:
    """Refuses to take dozens of different numbers for classes."""
    try:
        ordered = sorted(values, key=lambda value: float(value.replace(",", ".")))
    except ValueError:
        return
    if len(values) > _MAX_NUMERIC_CLASSES:
        raise InputError(
            f"{what} are {len(values):,} different numbers ({some_of(ordered)}), which looks "
            "like a quantity. csijax predicts classes and does no regression, so group the values "
            f"into a few ranges. If each number is the name of a class, {remedy}."
        )


def select(recordings: Sequence[Recording], selection: Selection | None) -> list[int]:
    """The positions of the recordings that have one of the given values in every given field."""
    fields, selection = [recording.fields for recording in recordings], normalize(selection)
    for field, values in selection.items():
        if field not in fields[0]:
            raise unknown_name("field", field, fields[0])
        present = sorted({each[field] for each in fields})
        for value in values:
            if value not in present:
                raise unknown_name(field, value, present)
    chosen = [
        position
        for position, each in enumerate(fields)
        if all(each[field] in values for field, values in selection.items())
    ]
    if not chosen:
        raise InputError("No recording has all the selected values. Select fewer fields.")
    return chosen
