"""The tables of one run, with scores in percent."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

from csijax.reporting.statements import group_noun, in_order, listed, percent, plural, span
from csijax.reporting.tables.formats import Table
from csijax.scoring.metrics import METRICS
from csijax.scoring.summary import FoldSummary, Summary

_CLASS_METRICS = {"f1": "F1", "precision": "precision", "recall": "recall"}
_PARTS = {"test": "test", "validation": "validation", "train": "training"}
_MOST_NAMES = 12


class Breakdown(NamedTuple):
    """The scores of each person, room or class, and the metric that is plotted for them."""

    noun: str
    metric: str
    scores: Mapping[str, Any]


def breakdowns(summary: Summary) -> dict[str, Breakdown]:
    """Collects the scores by what was held out, by person and by class, under their file names."""
    found = {}
    if summary.group != "subject" and len(summary.per_group) > 1:
        # A capture often holds one class, and a macro mean over one class misleads.
        metric = "accuracy" if summary.group == "capture" else "macro_f1"
        found["per_group"] = Breakdown(
            group_noun(summary.group), metric, in_order(summary.per_group)
        )
    if summary.per_person and summary.target != "subject":
        found["per_person"] = Breakdown("person", "macro_f1", in_order(summary.per_person))
    return {**found, "per_class": Breakdown("class", "f1", in_order(summary.per_class))}


def run_tables(summary: Summary) -> dict[str, Table]:
    """Builds the tables that the run has content for, under their file names."""
    tables = {"overall": _overall(summary)}
    for name, (noun, metric, scores) in breakdowns(summary).items():
        columns = _CLASS_METRICS if metric in _CLASS_METRICS else METRICS
        rows = [_row(key, row, list(columns)) for key, row in scores.items()]
        title = f"Scores of each {noun} per {summary.unit}, in percent."
        tables[name] = Table([noun, *columns.values(), "count"], rows, title)
    if summary.calibrated:
        tables["calibrated"] = _calibrated(summary)
    return {**tables, "folds": _folds(summary)}


def _row(name: str, scores: Any, metrics: Sequence[str] = tuple(METRICS)) -> list[str]:
    return [name, *(percent(getattr(scores, metric)) for metric in metrics), str(scores.count)]


def _overall(summary: Summary) -> Table:
    rows, interval = [_row(f"per {summary.unit}", summary)], summary.interval
    if interval.macro_f1:
        spans = (span(interval.metric(name)) for name in METRICS)
        rows.append([f"{interval.level:.0%} interval", *spans, ""])
    units = {"per recording": summary.per_recording, "per example": summary.per_example}
    rows += [_row(name, scores) for name, scores in units.items() if scores.count != summary.count]
    if len(summary.per_seed) > 1:
        rows += [_row(f"seed {seed}", scores) for seed, scores in summary.per_seed.items()]
    if summary.baseline:
        rows.append(_row("baseline", summary.baseline))
    title = (
        f"Scores in percent, pooled over all test {plural(group_noun(summary.group))}. "
        "Precision and recall are macro means."
    )
    return Table(["overall", *METRICS.values(), "count"], rows, title)


def _calibrated(summary: Summary) -> Table:
    rows = [
        [
            shots,
            *map(percent, (after.macro_f1, after.accuracy, after.uncalibrated.macro_f1)),
            *map(str, (after.people, after.count)),
        ]
        for shots, after in summary.calibrated.items()
    ]
    header = ["per class", "macro F1", "accuracy", "macro F1 before", "people", "recordings"]
    title = (
        "Scores after calibrating on each test person's first few recordings per class, on their "
        "later ones. They do not hold for an unseen person."
    )
    return Table(header, rows, title)


def _folds(summary: Summary) -> Table:
    folds, fields = summary.folds, summary.folds[0].test_values
    parts = [part for part in _PARTS if any(getattr(fold, part) for fold in folds)]
    rows = [
        [
            str(fold.fold + 1),
            *(listed(fold.test_values[field]) for field in fields),
            *(_members(fold, part, summary.per_person.keys()) for part in parts),
            percent(fold.macro_f1),
        ]
        for fold in folds
    ]
    members = [*(f"test {field}" for field in fields), *(_PARTS[part] for part in parts)]
    title = f"Each fold's {'people and its ' if parts else ''}score in percent."
    if summary.people_on_both_sides:
        title += f" In both training and test: {listed(summary.people_on_both_sides)}."
    return Table(["fold", *members, "macro F1"], rows, title, align=f"l{'p' * len(members)}r")


def _members(fold: FoldSummary, part: str, tested: Set[str]) -> str:
    """Lists the people, unless they are many and the table of test people names them all."""
    people = set(getattr(fold, part))
    if len(people) > _MOST_NAMES and people == tested:
        return f"all {len(people):,} people"
    if len(people) > _MOST_NAMES and people == tested - {*fold.test, *fold.validation}:
        return f"the other {len(people):,} people"
    return listed(people)
