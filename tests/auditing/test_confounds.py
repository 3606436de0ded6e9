import numpy as np
import pytest

from csijax.auditing.confounds import narrow_classes, time_blocks
from csijax.datasets import Recording
from csijax.datasets.storage.index import Entry

UNIX_TIME = 1.7e9


def faults(findings):
    return [(case.what, *case.recordings) for finding in findings for case in finding.cases]


def session(person, labels, start, step=10):
    """Recordings of 5 seconds, each of the class that a letter names."""
    return [
        Entry(Recording(name, person, label, name), "", 0, "", "", 9, 5, start + step * i)
        for i, label in enumerate(labels)
        for name in [f"{person}{i}"]
    ]


def test_a_class_with_one_person_or_room_is_named():
    rows = ["ann walk lab", "bob walk hall", "ann sit lab", "bob sit lab", "ann fall lab"]
    recordings = [
        Recording(str(i), person, label, "", {"room": room, "city": "Oslo", "serial": str(i)})
        for i, (person, label, room) in enumerate(map(str.split, rows))
    ]
    (finding,) = narrow_classes(recordings)
    assert [(case.what, *case.recordings.values()) for case in finding.cases] == [
        ("fall has only the subject 'ann'", ["4"]),
        ("sit has only the room 'lab'", ["2", "3"]),
        ("fall has only the room 'lab'", ["4"]),
    ]
    assert narrow_classes(recordings[:2]) == []


def test_blocks_are_found_for_each_person():
    entries = session("ann", "aaabcbcbc", UNIX_TIME) + session("bob", "abcabcabc", UNIX_TIME + 999)
    assert faults(time_blocks(entries)) == [("For ann, no other class interrupts", "a")]


def test_a_block_of_everyone_is_said_once():
    entries = session("ann", "ababccc", UNIX_TIME) + session("bob", "cccabab", UNIX_TIME + 999)
    assert faults(time_blocks(entries)) == [("Over all people, no other class interrupts", "c")]


@pytest.mark.parametrize(("takes", "step", "found"), [(15, 10, 1), (3, 10, 0), (15, 0.001, 0)])
def test_a_counter_shows_only_blocks_that_chance_and_restarts_cannot_explain(takes, step, found):
    assert len(time_blocks(session("ann", "a" * takes + "b" * takes, 7, step))) == found


def test_shuffled_classes_and_no_clock_raise_nothing():
    random = np.random.default_rng(0)
    orders = [random.permutation(list("abcd" * 5)) for _ in range(200)]
    assert (
        time_blocks([e for i, order in enumerate(orders) for e in session(f"p{i}", order, 7)]) == []
    )
    assert time_blocks([]) == []
