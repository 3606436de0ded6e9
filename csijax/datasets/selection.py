"""Choosing the recordings that a run uses, and the field that it predicts."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from csijax.datasets.recording import Recording
from csijax.errors import InputError, some_of, unknown_name, wrong_type

Selection = Mapping[str, Collection[Any] | str]


def normalize(selection: Selection | None) -> dict[str, list[str]]:
    """Gives each field a sorted list of values as text, also where one value stands alone."""
    if not isinstance(selection, Mapping | None):
        raise wrong_type("select", selection, "a dict such as {'label': ['walk', 'fall']}")
    return {
        field: sorted(map(str, [values] if isinstance(values, str | int) else values))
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
    return [
        dataclasses.replace(r, label=r.fields[target], metadata={"activity": r.label, **r.metadata})
        for r in recordings
    ]


def select(recordings: Sequence[Recording], selection: Selection | None) -> list[int]:
    """The positions of the recordings that have one of the given values in every given field."""
    fields, selection = [recording.fields for recording in recordings], normalize(selection)
    for field, values in selection.items():
        if field not in fields[0]:
            raise unknown_name("field", field, fields[0])
        present = sorted({own[field] for own in fields})
        for value in values:
            if value not in present:
                raise unknown_name(field, value, present)
    chosen = [
        position
        for position, own in enumerate(fields)
        if all(own[field] in values for field, values in selection.items())
    ]
    if not chosen:
        raise InputError("No recording has all the selected values. Select fewer fields.")
    return chosen
