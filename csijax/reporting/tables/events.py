"""The scores of events, for a terminal."""

from collections.abc import Mapping
from typing import Any

from csijax.reporting.text_table import text_table

_COLUMNS = {
    "true_events": ("true events", "{}"),
    "noticed": ("noticed", "{:.1%}"),
    "recall": ("recall", "{:.1%}"),
    "delay": ("delay", "{:.1f} s"),
    "false_alarms": ("false alarms", "{}"),
    "false_alarms_per_hour": ("per hour", "{:.1f}"),
}


def describe_event_scores(scores: Mapping[str, Any]) -> str:
    """Tabulates the result of `score_events`, with a row for each class."""
    rows = [["", *(title for title, _ in _COLUMNS.values())]]
    for name, row in [*scores["per_class"].items(), ("all", scores)]:
        cells = ("" if row[k] is None else form.format(row[k]) for k, (_, form) in _COLUMNS.items())
        rows.append([name, *cells])
    return (
        f"{text_table(rows)}\n"
        f"In {60 * scores['hours']:.1f} minutes, {scores['events_in_stillness']} event(s) were "
        "reported when nothing happened. The delay is the median from a true event's end."
    )
