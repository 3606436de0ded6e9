"""What a score rests on, in the words that the summary, the report and the figures share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from csijax.datasets.names import natural_order
from csijax.scoring.summary import NEW_DATA, Confidence, Summary

Value = TypeVar("Value")

SIMULATED = "SIMULATED data: these scores say nothing about real rooms or people."

_UNEVEN = 1.25  # times a class's even share of the test


def percent(fraction: float) -> str:
    # Two ways to one tie, such as 93 of 240, must not differ in the last digit.
    return f"{round(100 * fraction, 9):.1f}"


def span(bounds: Sequence[float] | None) -> str:
    return " to ".join(map(percent, bounds)) if bounds else "none"


def counted(count: int, noun: str) -> str:
    plural = {"person": "people", "class": "classes"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names, key=natural_order))


def in_order(by_name: Mapping[str, Value]) -> dict[str, Value]:
    return {name: by_name[name] for name in sorted(by_name, key=natural_order)}


def split_words(summary: Summary) -> str:
    return "on new data" if summary.split == NEW_DATA else f"split by {summary.split}"


def verdict(summary: Summary) -> str:
    """Whether the score holds for a new person, whatever the split's name."""
    if shared := len(summary.people_on_both_sides):
        who = "1 person was" if shared == 1 else f"{shared} people were"
        return f"LEAKY, {who} in both training and test, so it does not hold for a new person"
    return "tested only on people held out of training"


def chance_words(summary: Summary) -> str:
    commonest = max(own.count for own in summary.per_class.values()) / summary.count
    words = f"Chance is {percent(summary.chance)}%."
    if commonest > _UNEVEN * summary.chance:
        words += f" Always naming the commonest class gives an accuracy of {percent(commonest)}%."
    return words


def interval_words(summary: Summary) -> str:
    interval = summary.interval
    if interval.macro_f1 is None:
        return "No interval: one test person is too few to say how the score varies between people."
    words = (
        f"{interval.level:.0%} interval {span(interval.macro_f1)}, with each of the "
        f"{interval.people:,} test people as one observation."
    )
    if interval.too_few:
        words += " That is too few people to rely on the score or its interval."
    return words


def cautions(summary: Summary) -> list[str]:
    """What else a reader must know before quoting the score."""
    found = [SIMULATED] if summary.simulated else []
    if is_partial(summary):
        done = len(summary.folds)
        verb = "has" if done == 1 else "have"
        found.append(f"Only {done} of {summary.planned_folds} folds {verb} run.")
    if copies := len(summary.left_out):
        found.append(
            f"Left out of every score: {counted(copies, 'test recording')} with a copy in training."
        )
    return found


def is_partial(summary: Summary) -> bool:
    return len(summary.folds) < summary.planned_folds


def stamp(summary: Summary) -> str:
    """One line for a figure or table that may be copied out of its report."""
    shared = len(summary.people_on_both_sides)
    words = split_words(summary)
    parts = [
        "SIMULATED data." if summary.simulated else "",
        f"{words[0].upper()}{words[1:]};",
        f"LEAKY: {counted(shared, 'person')} in both training and test."
        if shared
        else f"{counted(len(summary.per_person), 'person')} held out of training.",
        f"{len(summary.folds)} of {summary.planned_folds} folds." if is_partial(summary) else "",
    ]
    return " ".join(filter(None, parts))


def confidence_words(confidence: Confidence) -> str:
    before = f"Expected calibration error of the confidence: {percent(confidence.error_before)}"
    if confidence.error_after is None:
        return f"{before} points."
    return (
        f"{before} points as trained, {percent(confidence.error_after)} with a fitted "
        "temperature, which changes no label."
    )
