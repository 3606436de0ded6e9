"""What a score rests on, in the words that the terminal, the report and the figures share."""

import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from csijax.datasets.names import natural_order
from csijax.scoring.summary import NEW_DATA, Summary

Value = TypeVar("Value")

SIMULATED = "SIMULATED data: these scores say nothing about real rooms or people."
BASELINE = "a linear classifier on each input channel's mean and deviation, on the same folds"
TIME_SPLIT_LIMITS = (
    "A split by time cannot show that the model holds in another session, for another person or "
    "in another room. Where a class has one capture, the model may recognise the capture and not "
    "the activity."
)

_UNEVEN = 1.25  # times a class's even share of the test
_PREPOSITIONS = {"room": "in", "environment": "in", "session": "in", "day": "on", "date": "on"}


def percent(fraction: float) -> str:
    # Two ways to one tie, such as 93 of 240, must not differ in the last digit.
    return f"{round(100 * fraction, 9):.1f}"


def span(bounds: Sequence[float] | None) -> str:
    return " to ".join(map(percent, bounds)) if bounds else "none"


def plural(noun: str) -> str:
    if noun == "person":
        return "people"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "ch")) else "s")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names, key=natural_order))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_order(by_name: Mapping[str, Value]) -> dict[str, Value]:
    return {name: by_name[name] for name in sorted(by_name, key=natural_order)}


def group_noun(field: str) -> str:
    """Names one value of a field: a person, a room, a day."""
    # Tables have columns of their own for the count and the split.
    return {"subject": "person", "count": "count value", "split": "split value"}.get(field, field)


def split_words(summary: Summary) -> str:
    words = "on new data" if summary.split == NEW_DATA else f"split by {summary.split}"
    return words if summary.target == "label" else f"predicting {summary.target}, {words}"


def names_everyone(summary: Summary) -> bool:
    """Tells whether each test recording names its person, as any claim on new people needs."""
    return sum(scores.count for scores in summary.per_person.values()) >= summary.count


def is_published(summary: Summary) -> bool:
    """Tells a given test set, such as "part=test", from one room that is held out, "room=lab"."""
    return "=" in summary.split and summary.group not in summary.held_out


def verdict(summary: Summary) -> str:
    """Says what was new in the test data, whatever the split's name."""
    shared = summary.people_on_both_sides
    if summary.leaky and shared and summary.target != "subject":
        who = "1 person was" if len(shared) == 1 else f"{len(shared)} people were"
        return f"LEAKY, {who} in both training and test, so it does not hold for a new person"
    if summary.leaky:
        return "LEAKY, nothing was held out of training, so it does not hold for a new session"
    if summary.held_out == ["time"]:
        return "tested on other blocks of time of the same captures"
    new = [f"{_PREPOSITIONS.get(f, 'with')} a new {f}" for f in summary.held_out if f != "subject"]
    who = "on new people" if new else "only on people held out of training"
    if shared:
        is_everyone = set(shared) >= set(summary.per_person)
        who = "on the same people" if is_everyone else "partly on the same people"
    elif not names_everyone(summary):
        who = ""
    if is_published(summary):
        return "a published split used as given" + (who and f", tested {who}")
    conditions = f"{who} {' and '.join(new)}".strip()
    return f"tested {conditions or 'on recordings of unnamed people'}"


def stamp(summary: Summary) -> str:
    """Says in one line what the scores rest on, for a figure or table that leaves its report."""
    basis, shared = verdict(summary), len(summary.people_on_both_sides)
    if summary.leaky and shared and summary.target != "subject":
        basis = f"LEAKY: {counted(shared, 'person')} in both training and test"
    elif summary.held_out == ["subject"] and not shared:
        basis = f"{counted(len(summary.per_person), 'person')} held out of training"
    parts = ["SIMULATED data."] if summary.simulated else []
    parts.append(f"{capitalized(split_words(summary))}; {basis}.")
    if len(summary.folds) < summary.planned_folds:
        parts.append(f"{len(summary.folds)} of {summary.planned_folds} folds.")
    return " ".join(parts)


def interval_words(summary: Summary) -> str:
    interval, noun = summary.interval, group_noun(summary.group)
    if interval.macro_f1 is None:
        return (
            f"No interval: one test {noun} cannot show how the score varies between {plural(noun)}."
        )
    words = (
        f"{interval.level:.0%} interval {span(interval.macro_f1)}, with each of the "
        f"{interval.people:,} test {plural(noun)} as one observation."
    )
    if interval.too_few:
        words += f" That is too few {plural(noun)} to rely on the score or its interval."
    return words


def context(summary: Summary) -> list[str]:
    """Gives the spread over seeds and, for uneven classes, the accuracy of a constant guess."""
    lines, seeds = [], [scores.macro_f1 for scores in summary.per_seed.values()]
    if len(seeds) > 1:
        lines.append(
            f"The score is the mean of {len(seeds)} seeds, from {span([min(seeds), max(seeds)])}, "
            f"with a standard deviation of {percent(statistics.stdev(seeds))}."
        )
    commonest = max(scores.count for scores in summary.per_class.values()) / summary.count
    if commonest > _UNEVEN * summary.chance:
        lines.append(
            f"Always naming the commonest class gives an accuracy of {percent(commonest)}%."
        )
    return lines


def cautions(summary: Summary) -> list[str]:
    """Lists what else a reader must know before quoting the score."""
    found = [SIMULATED] if summary.simulated else []
    if (done := len(summary.folds)) < summary.planned_folds:
        verb = "has" if done == 1 else "have"
        found.append(f"Only {done} of {summary.planned_folds} folds {verb} run.")
    if copies := len(summary.left_out):
        found.append(
            f"Left out of every score: {counted(copies, 'test recording')} with a copy in training."
        )
    if summary.held_out == ["time"]:
        found.append(TIME_SPLIT_LIMITS)
    return [*found, *summary.cautions]


def headline(summary: Summary) -> str:
    """States the score, chance, the baseline and the split in one line."""
    baseline = f", baseline {percent(summary.baseline.macro_f1)}" if summary.baseline else ""
    return (
        f"Macro F1 {percent(summary.macro_f1)} per {summary.unit} "
        f"(chance {percent(summary.chance)}{baseline}), {split_words(summary)}: {verdict(summary)}."
    )
