import pytest

from csijax.captures.timing import Span
from csijax.inference.events import Event
from csijax.reporting.tables.events import describe_event_scores
from csijax.scoring.event_scores import Timeline, TrueEvent, score_events

CLASSES = ["fall", "walk"]


def event(start, end, activity):
    return Event(start, end, activity, 0.9, "walk", found=end + 2)


def test_scores_worked_out_by_hand():
    truth = [
        TrueEvent("Fall", Span(10, 12)),  # recalled
        TrueEvent("fall", Span(30, 32)),  # taken for a walk
        TrueEvent("fall", Span(50, 52)),  # missed
        TrueEvent("walk", Span(70, 90)),  # in two pieces
        TrueEvent("jump", Span(110, 112)),  # rightly unknown
    ]
    events = [
        event(10.5, 13, "fall"),
        event(30, 32, "walk"),
        event(70, 75, "walk"),
        event(75, 90, "walk"),
        event(110, 112, "unknown"),
        event(200, 202, "fall"),
        event(300, 302, "unknown"),
    ]
    scores = score_events([Timeline(900, events, truth), Timeline(900, [])], CLASSES)
    fall = scores["per_class"]["fall"]
    assert (scores["recall"], scores["noticed"]) == (3 / 5, 4 / 5)
    assert (scores["false_alarms_per_hour"], scores["events_in_stillness"]) == (4, 2)
    assert (scores["delay"], scores["longest_delay"]) == (2, 3)
    assert (fall["recall"], fall["delay"], fall["start_error"]) == (1 / 3, 3, 0.5)
    assert scores["per_class"]["walk"]["false_alarms"] == 1
    rows = [line.split() for line in describe_event_scores(scores).splitlines()]
    assert rows[1] == ["fall", "3", "66.7%", "33.3%", "3.0", "s", "1", "2.0"]


def test_one_event_recalls_only_one():
    truth = [TrueEvent("walk", Span(0, 4)), TrueEvent("walk", Span(5, 9))]
    assert score_events([Timeline(60, [event(0, 9, "walk")], truth)], CLASSES)["recall"] == 0.5


@pytest.mark.parametrize(("start", "recall"), [(12.9, 1), (13.1, 0)])
def test_times_may_be_a_second_off(start, recall):
    timeline = Timeline(60, [event(start, 15, "fall")], [TrueEvent("fall", Span(10, 12))])
    assert score_events([timeline], CLASSES)["recall"] == recall


def test_what_cannot_be_measured_is_none():
    untimed = score_events([Timeline(60, [event(5, 7, "fall")], [TrueEvent("fall")])], CLASSES)
    assert (untimed["recall"], untimed["delay"]) == (1, None)
    empty = score_events([Timeline(60, [])], CLASSES)
    assert (empty["recall"], empty["false_alarms_per_hour"]) == (None, 0)
    assert "all" in describe_event_scores(empty)
