"""Who was in which fold, and what it takes to repeat a run."""

import dataclasses
from collections.abc import Set

from csijax.reporting.recipe_words import setting
from csijax.reporting.statements import counted, in_order, listed, percent
from csijax.reporting.tables import Table
from csijax.scoring.summary import FoldSummary, Summary

Facts = list[tuple[str, str]]

_MOST_NAMES = 12
_MOST_COPIES = 30
_PARTS = {"test": "test", "validation": "validation", "train": "training"}


def fold_table(summary: Summary) -> Table:
    folds, tested = summary.folds, summary.per_person.keys()
    parts = {
        part: name for part, name in _PARTS.items() if any(getattr(fold, part) for fold in folds)
    }
    fields = folds[0].test_values
    rows = [
        [
            str(fold.fold),
            *(listed(fold.test_values[field]) for field in fields),
            *(_members(fold, part, tested) for part in parts),
            percent(fold.macro_f1),
        ]
        for fold in folds
    ]
    header = ["fold", *(f"test {field}" for field in fields), *parts.values(), "macro F1"]
    title = "The people in each part of each fold, and the fold's score in percent."
    if summary.people_on_both_sides:
        title += f" In both training and test: {listed(summary.people_on_both_sides)}."
    return Table(header, rows, title, align=f"l{'p' * (len(header) - 2)}r")


def _members(fold: FoldSummary, part: str, tested: Set[str]) -> str:
    """The people's names, unless they are many and the table of test people has them all."""
    people = set(getattr(fold, part))
    if len(people) > _MOST_NAMES and people == tested:
        return f"all {len(people):,} people"
    if len(people) > _MOST_NAMES and people == tested - {*fold.test, *fold.validation}:
        return f"the other {len(people):,} people"
    return listed(people)


def copy_table(summary: Summary) -> Table:
    title = "Test recordings that count toward no score, because training had a copy."
    pairs = list(in_order(summary.left_out).items())
    if len(pairs) > _MOST_COPIES:
        title += f" The first {_MOST_COPIES} of {len(pairs):,}; results.json lists all."
    header = ["test recording", "its copy in training"]
    return Table(header, pairs[:_MOST_COPIES], title, align="pp")


def speed_facts(summary: Summary) -> Facts:
    facts = [("Devices", ", ".join(summary.devices))]
    speed = dataclasses.asdict(summary.throughput) if summary.throughput else {}
    templates = {
        "training_seconds": ("Training time", "{:,.1f} s"),
        "examples_per_second": ("Examples a second", "{:,.0f}"),
        "ms_per_step": ("One step", "{:,.1f} ms"),
        "input_wait_share": ("Waiting for input", "{:.1%} of the training time"),
    }
    return facts + [
        (name, template.format(speed[key]))
        for key, (name, template) in templates.items()
        if speed.get(key) is not None
    ]


def data_facts(summary: Summary) -> Facts:
    facts = [
        ("Dataset", f"{summary.data.name}: {data_size(summary)}"),
        *((f"Only {field}", listed(own)) for field, own in summary.select.items()),
        ("Data fingerprint", summary.data_fingerprint),
    ]
    if summary.model:
        facts.append(("Model", summary.model))
    versions = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    return [*facts, ("Versions", versions)]


def data_size(summary: Summary) -> str:
    nouns = {"recordings": "recording", "people": "person", "classes": "class"}
    return ", ".join(counted(getattr(summary.data, key), noun) for key, noun in nouns.items())


def config_facts(summary: Summary) -> Facts:
    return [(name, setting(value)) for name, value in summary.config.items() if name != "type"]
