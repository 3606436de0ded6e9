import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.datasets import Recording
from csijax.datasets.selection import select, with_target
from csijax.datasets.splits import Split
from csijax.errors import InputError


def holdout(items, split, seed):
    return Split.parse(split).holdout(items, seed)


def cross_validation(items, split, folds, seed):
    return Split.parse(split).cross_validation(items, folds, seed)


def recordings(people=5, days=1, labels=2, takes=2, segments=1, day_of=lambda person, day: day):
    grid = itertools.product(*map(range, (people, days, labels, takes, segments)))
    return [
        Recording(
            name=f"{p}/{d}/{c}/{t}#{s}",
            subject=f"p{p}",
            label=f"c{c}",
            capture=f"{p}/{d}/{c}/{t}",
            metadata={"day": f"d{day_of(p, d)}"},
        )
        for p, d, c, t, s in grid
    ]


def values(items, positions, field):
    return {{**items[i].fields, "capture": items[i].capture}[field] for i in positions}


def assert_apart(items, fold, field):
    parts = [values(items, part, field) for part in (fold.train, fold.validation, fold.test)]
    assert sum(map(len, parts)) == len(set().union(*parts))


@pytest.mark.parametrize(
    ("people", "sizes"), [(3, [1, 1, 1]), (4, [2, 1, 1]), (10, [6, 2, 2]), (20, [12, 4, 4])]
)
def test_holdout_is_60_20_20_by_person(people, sizes):
    items = recordings(people)
    fold = holdout(items, "subject", seed=0)
    parts = (fold.train, fold.validation, fold.test)
    assert [len(values(items, part, "subject")) for part in parts] == sizes
    assert sorted(np.concatenate(parts)) == list(range(len(items)))


@given(
    people=st.integers(3, 8),
    split=st.sampled_from(["subject", "day", "subject,day", "random-recording"]),
    folds=st.sampled_from([None, 2, 3]),
    seed=st.integers(0, 99),
)
def test_folds_test_everything_once_and_share_nothing(people, split, folds, seed):
    items = recordings(people, days=3, segments=2)
    planned = cross_validation(items, split, folds, seed)
    assert sorted(np.concatenate([fold.test for fold in planned])) == list(range(len(items)))
    for fold in [*planned, holdout(items, split, seed)]:
        assert fold.train.size and fold.test.size
        for field in {"capture", *split.split(",")} - {"random-recording"}:
            assert_apart(items, fold, field)


def test_crossval_leaves_out_each_person_or_the_asked_number_of_groups():
    items = recordings(5)
    sizes = {
        folds: [
            len(values(items, f.test, "subject"))
            for f in cross_validation(items, "subject", folds, 0)
        ]
        for folds in (None, 2)
    }
    assert sizes == {None: [1] * 5, 2: [3, 2]}


def test_holdout_loses_nothing_when_each_person_has_their_own_day():
    items = recordings(10, day_of=lambda person, day: 9 - person)
    fold = holdout(items, "subject,day", seed=3)
    assert len(fold.train) + len(fold.validation) + len(fold.test) == len(items)


def test_people_who_share_a_capture_stay_together():
    items = [*recordings(4), Recording("x", "p1", "c0", capture="0/0/0/0", metadata={"day": "d0"})]
    tested = [values(items, f.test, "subject") for f in cross_validation(items, "subject", None, 0)]
    assert tested == [{"p0", "p1"}, {"p2"}, {"p3"}]


def test_random_splits_keep_class_shares_and_only_random_example_divides_captures():
    items = recordings(5, segments=5)
    for fold in cross_validation(items, "random-example", None, 0):
        assert [items[i].label for i in fold.test].count("c0") == len(fold.test) / 2
        assert values(items, fold.test, "capture") & values(items, fold.train, "capture")


def test_the_seed_changes_who_is_held_out():
    items = recordings(10)
    assert len({tuple(holdout(items, "subject", seed).test) for seed in range(5)}) > 1


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (lambda: holdout(recordings(2), "subject", 0), "at least 3 people.*p0, p1.*crossval"),
        (lambda: cross_validation(recordings(1), "subject", None, 0), "at least 2 people"),
        (lambda: cross_validation(recordings(3), "subject", 4, 0), "at least 4 people"),
        (lambda: cross_validation(recordings(3), "subject", 1, 0), "at least 2, not 1"),
        (lambda: cross_validation(recordings(3), "subjet", None, 0), "Did you mean 'subject'"),
        (lambda: cross_validation(recordings(3), "subject,day", None, 0), "values of day"),
    ],
)
def test_an_impossible_split_is_an_error_with_a_remedy(split, message):
    with pytest.raises(InputError, match=message):
        split()


def test_select_needs_every_field_to_match():
    items = recordings(3, takes=1)
    chosen = select(items, {"subject": ["p0", "p2"], "label": ["c1"]})
    assert [items[i].name for i in chosen] == ["0/0/1/0#0", "2/0/1/0#0"]
    with pytest.raises(InputError, match="Unknown subject 'p7'"):
        select(items, {"subject": ["p7"]})


def windows(*captures):
    """Windows of two seconds. Each capture is a string with a letter for each window's class."""
    return [
        Recording(f"{number}.dat#{2 * i}-{2 * i + 2}", "", label, f"{number}.dat")
        for number, labels in enumerate(captures)
        for i, label in enumerate(labels)
    ]


@pytest.mark.parametrize(
    "captures", [("a" * 10, "b" * 200), ("a" * 40 + "b" * 60,), ("aaaaabbbbb" * 9, "ab")]
)
def test_blocks_of_time_hold_every_class_and_keep_a_gap(captures):
    items = windows(*captures)
    folds = cross_validation(items, "time-blocks", None, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(items)))
    for fold in [*folds, holdout(items, "time-blocks", 0)]:
        assert values(items, fold.train, "label") == values(items, fold.test, "label") == {"a", "b"}
        for trained, tested in itertools.product(fold.train, [*fold.validation, *fold.test]):
            if items[trained].capture == items[tested].capture:
                length = len(captures[int(items[tested].capture[0])])
                assert abs(trained - tested) - 1 >= max(1, 0.05 * (length - 1))


@pytest.mark.parametrize("captures", [("a" * 50, "bbb"), ("a" * 99 + "b" * 5,)])
def test_a_class_too_short_for_blocks_of_time_is_named(captures):
    with pytest.raises(InputError, match="'b' has too few"):
        cross_validation(windows(*captures), "time-blocks", None, 0)


@pytest.mark.parametrize(
    ("parts", "tested", "expected"),
    [
        ("train val test", "test", [[0], [1], [2]]),
        ("X_train X_Val X_test extra", "X_test", [[0, 3], [1], [2]]),
        ("trainset devset testset", "devset", [[0], [], [1]]),
        ("train test1 test2", "test2", [[0], [], [2]]),
        ("oval dev latest", "latest", [[0, 1], [], [2]]),
    ],
)
def test_a_published_split_is_used_as_given(parts, tested, expected):
    items = [Recording(part, "", "a", part, {"part": part}) for part in parts.split()]
    split = f"part={tested}"
    for fold in [*cross_validation(items, split, None, 0), holdout(items, split, 0)]:
        assert [part.tolist() for part in fold.parts.values()] == expected


@pytest.mark.parametrize(
    ("items", "split", "message"),
    [
        (windows("a" * 9, "b" * 9), "subject", "names no person.*only `split='time-blocks'`"),
        (windows("a" * 9, "b" * 9), "random-recording", "more than one of a class"),
        ([dataclasses.replace(r, subject="") for r in recordings(days=2)], "subject", "='day'"),
        ([*recordings(days=2), Recording("x", "p0", "c0", "x", {"day": ""})], "day", "no day .x"),
        (recordings(days=2), "day=d3", "Unknown day 'd3'"),
        (recordings(days=2), "subject,day=d1", "only fields can be combined"),
    ],
)
def test_a_split_that_the_fields_do_not_allow_is_refused(items, split, message):
    with pytest.raises(InputError, match=message):
        cross_validation(items, split, None, 0)


def test_a_target_becomes_the_label_unless_it_is_blank_or_a_quantity():
    def days(*names):
        return [Recording(day, day, "sit", day, {"day": day}) for day in map(str, names)]

    assert with_target(days("mon"), "day")[0].fields == {
        **{"subject": "mon", "label": "mon", "activity": "sit", "day": "mon"}
    }
    assert len(with_target(days(*range(30)), "subject")) == 30
    with pytest.raises(InputError, match="values of day are 30 different numbers"):
        with_target(days(*range(30)), "day")
    with pytest.raises(InputError, match="no day to predict"):
        with_target(days("mon", ""), "day")


def test_people_may_have_the_names_of_a_published_splits_parts():
    recordings = [Recording(who, who, "walk", who) for who in ["ann", "Dev", "Val"]]
    split = Split.parse("subject=Dev")
    (fold,) = split.cross_validation(recordings, None, 0)
    assert (split.is_published, fold.train.tolist(), fold.test.tolist()) == (False, [0, 2], [1])
