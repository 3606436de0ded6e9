"""Identical and near-identical recordings, and whether a split separates them."""

import collections
from collections.abc import Iterator, Sequence

from csijax.auditing.findings import Case, Finding, Severity
from csijax.auditing.sides import Assignment
from csijax.datasets import Dataset, Recording
from csijax.datasets.duplicates.matching import find_matches

_REMOVE = "Keep one of each, under the right person and class, and run `csijax prepare` again."
_REMEDIES = {
    "identical": f"{_REMOVE} csijax counts only the first, but other tools read every file.",
    "near_identical": f"{_REMOVE} Until then, csijax scores no recording whose copy it trained on.",
}


def copy_findings(dataset: Dataset, split: Assignment) -> list[Finding]:
    cases: dict[tuple[str, Severity], list[Case]] = collections.defaultdict(list)
    for kind, what, group, overlap in _groups(dataset):
        leaking = [sides.name for sides in split.folds if sides.separates(group)]
        case = Case(what, _names(group, split), overlap, [name for name in leaking if name])
        cases[kind, "leak" if leaking else "caution"].append(case)
    return [
        Finding(kind, severity, _summary(kind, severity, split), _REMEDIES[kind], own)
        for (kind, severity), own in cases.items()
    ]


def _groups(dataset: Dataset) -> Iterator[tuple[str, str, Sequence[Recording], float]]:
    identical = {group.recordings[0].name: group.recordings for group in dataset.copies}
    for group in identical.values():
        yield "identical", f"These {len(group)} hold the same values", group, 1.0
    for match in find_matches(dataset.sketches()):
        pair = dataset.recordings[match.first], dataset.recordings[match.second]
        if pair[0].capture != pair[1].capture:  # Overlapping segments are a finding of their own.
            what = "{:.0%} of the first is {:.0%} of the second".format(*match.shares)
            group = [copy for own in pair for copy in identical.get(own.name, [own])]
            yield "near_identical", what, group, round(max(match.shares), 4)


def _names(group: Sequence[Recording], split: Assignment) -> dict[str, list[str]]:
    names = collections.defaultdict(list)
    for own in group:
        title = f"{own.subject}, {own.label}"
        if len(split.folds) == 1 and not split.is_by_person:
            sides = split.folds[0].by_recording.get(own.name, ["on no side"])
            title += f" ({' and '.join(sorted(sides))})"
        names[title].append(own.name)
    return dict(names)


def _summary(kind: str, severity: Severity, split: Assignment) -> str:
    if split.is_by_person:
        where = "under different people" if severity == "leak" else "under one person"
    else:
        where = "on both sides" if severity == "leak" else "that do not reach this split's score"
    return f"{kind.replace('_', '-')} recordings {where}"
