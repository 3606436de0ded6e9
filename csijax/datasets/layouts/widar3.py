"""Widar3.0's raw CSI (Zhang et al., 2021): Intel 5300, six receivers, 22 gestures."""

import re
from pathlib import Path

from csijax.datasets.layout import Fields, Layout, look_up, numbered
from csijax.errors import InputError

_HANDS = ["push-pull", "sweep", "clap"]
_SHAPES = ["draw O", "draw zigzag", "draw N", "draw triangle", "draw rectangle"]
_VERTICAL = ["draw O vertically", "draw zigzag vertically", "draw N vertically"]
_DIGITS = [f"draw {digit}" for digit in "1234567890"]

# The room, and the gestures in the order of their ids.
_DATES = {
    "20181109": ("1", [*_HANDS, "slide", *_VERTICAL[1:]]),
    "20181112": ("1", _DIGITS),
    "20181115": ("1", [*_HANDS, *_VERTICAL]),
    "20181116": ("1", _DIGITS),
    "20181117": ("2", [*_HANDS, *_VERTICAL]),
    "20181118": ("2", [*_HANDS, *_VERTICAL]),
    "20181121": ("1", ["slide", *_SHAPES]),
    "20181127": ("2", ["slide", *_SHAPES]),
    "20181128": ("2", [*_HANDS, *_SHAPES[:3]]),
    "20181130": ("1", [*_HANDS, "slide", *_SHAPES]),
    "20181204": ("2", [*_HANDS, "slide", *_SHAPES]),
    "20181205": ("2", ["slide", *_SHAPES]),
    "20181208": ("2", [*_HANDS, "slide"]),
    "20181209": ("2", [*_HANDS, "slide", *_SHAPES[:2]]),
    "20181211": ("3", [*_HANDS, "slide", *_SHAPES[:2]]),
}
_GESTURES_OF_PERSON = {("20181205", "user2"): _SHAPES}
_DATE = re.compile(r"(?<!\d)2018\d{4}(?!\d)")

STEM = "user{user}-{gesture}-{location}-{orientation}-{repetition}"


def interpret(fields: Fields, path: Path) -> Fields:
    """Names the gesture, whose id means different things on different dates."""
    dates = [found[0] for folder in path.parents if (found := _DATE.search(folder.name))]
    if not dates:
        raise InputError(
            "gesture ids depend on the date; keep it in its date's folder, such as 20181130"
        )
    metadata = dict(fields)
    subject = f"user{metadata.pop('user')}"
    room, gestures = look_up("date", dates[0], _DATES)
    gestures = _GESTURES_OF_PERSON.get((dates[0], subject), gestures)
    label = look_up(f"gesture on {dates[0]} with id", metadata.pop("gesture"), numbered(gestures))
    return {"subject": subject, "label": label, "date": dates[0], "room": room, **metadata}


LAYOUT = Layout(STEM + "-r{receiver}.dat", interpret)
