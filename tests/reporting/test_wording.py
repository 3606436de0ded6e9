"""What the terminal and the methods paragraph claim for each kind of split."""

from dataclasses import replace
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import pytest

from csijax import configs
from csijax.config import describe, load_config
from csijax.reporting.report import methods_paragraph
from csijax.reporting.scores import describe_run, headline, side_by_side, table_records
from csijax.reporting.statements import context, counted, percent, stamp
from csijax.reporting.text_table import text_table
from csijax.signals import features
from tests.reporting.summaries import CALIBRATED, CONFIDENCE, all_scores, made_up_summary

ROOMS = {"groups": ["hall", "lab"], "group": "room"}
BLOCKS = {"groups": ["1", "2", "3"], "group": "block", "split": "time", "held_out": ["time"]}
CAPTURES = {"groups": ["a.dat", "b.dat"], "group": "capture"}
RANDOM = {"split": "random-recording", "held_out": [], "leaky": True}


def everything_said(summary):
    return " ".join([describe_run(summary), methods_paragraph(summary), stamp(summary)])


@pytest.mark.parametrize(
    ("settings", "claim"),
    [
        ({}, "split by subject: tested only on people held out of training."),
        (
            {**ROOMS, "people": ["a", "b"]},
            "split by room: tested on the same people in a new room.",
        ),
        (
            {**ROOMS, "people": ["a", "b"], "people_on_both_sides": ["a"]},
            "tested partly on the same people in a new room.",
        ),
        ({"held_out": ["subject", "day"]}, "tested on new people on a new day."),
        ({**ROOMS, "split": "room=lab"}, "split by room=lab: tested in a new room."),
        (ROOMS, "split by room: tested in a new room."),
        (BLOCKS, "tested on other blocks of time of the same captures."),
        (
            {**CAPTURES, "split": "part=test", "held_out": ["part"]},
            "a published split used as given.",
        ),
        (
            {**CAPTURES, "split": "part=test", "held_out": ["part"], "people": ["a"]},
            "used as given, tested on the same people.",
        ),
        (
            {**CAPTURES, "split": "new data", "held_out": []},
            "on new data: tested on recordings of unnamed people.",
        ),
        (
            {"groups": ["mon", "tue"], "group": "day", "people": ["a", "b"], "target": "subject"},
            "predicting subject, split by day: tested on the same people on a new day.",
        ),
        ({**RANDOM, "people_on_both_sides": ["p1"]}, "so it does not hold for a new person."),
        ({**RANDOM, **CAPTURES}, "so it does not hold for a new session."),
    ],
)
def test_the_headline_says_what_was_new_in_the_test(settings, claim):
    summary = made_up_summary(**settings)
    assert headline(summary).endswith(claim)
    assert ("LEAKY" in everything_said(summary)) == ("LEAKY" in stamp(summary)) == summary.leaky
    if not summary.data.people:
        for words in ("new people", "people held out", "No person", "0 people", "test people"):
            assert words not in everything_said(summary)


def test_nothing_is_claimed_of_new_people_if_some_recordings_name_nobody():
    summary = made_up_summary(**ROOMS, people=["a"], people_on_both_sides=[])
    summary = replace(summary, per_person={"a": all_scores(0.5, count=1)})
    assert headline(summary).endswith("tested in a new room.")
    assert "the same people may be in the training and the test data" in methods_paragraph(summary)


def test_the_terminal_starts_with_the_score_and_what_it_is_set_against():
    seeds = {"0": all_scores(0.70), "1": all_scores(0.72), "2": all_scores(0.77)}
    summary = made_up_summary(
        per_seed=seeds,
        baseline=all_scores(0.412),
        cautions=["Mind the gap."],
        confidence=CONFIDENCE,
    )
    top, overall, *_ = describe_run(summary).split("\n\n")
    assert top.startswith(f"Macro F1 {100 * summary.macro_f1:.1f} per recording")
    assert "(chance 33.3, baseline 41.2)" in top and top.endswith("Mind the gap.")
    assert "3 seeds, from 70.0 to 77.0, with a standard deviation of 3.6" in top
    assert "seed 2" in overall and "calibration" not in describe_run(summary)
    assert "seeds 0, 1, 2" in methods_paragraph(summary) and "41.2%" in methods_paragraph(summary)


def test_a_long_table_does_not_push_the_score_off_the_screen():
    assert len(describe_run(made_up_summary([f"p{n}" for n in range(80)])).splitlines()) < 24


def test_intervals_and_tables_are_by_room():
    text = everything_said(made_up_summary(**ROOMS, people=["a", "b"]))
    for words in ("each of the 2 test rooms", "too few rooms", "with rooms as the unit", "\nhall "):
        assert words in text
    assert "No interval: one test room" in describe_run(made_up_summary(["lab"], group="room"))


def test_a_split_by_time_says_what_it_cannot_show():
    summary = made_up_summary(**BLOCKS, people=["me"])
    for text in (describe_run(summary), methods_paragraph(summary)):
        assert "another session" in text and "recognise the capture and not the activity" in text
    assert "blocks of time, with a gap between them, for 3-fold" in methods_paragraph(summary)


def test_methods_name_the_default_recipe_s_views_and_optimizer():
    text = methods_paragraph(made_up_summary(config=describe(load_config("default"))))
    assert "Each recording gave 5 examples" in text and "of Muon (learning rate" in text


def test_methods_follow_the_run():
    config = describe(load_config("default"))
    config["examples"] = {"type": "csijax.Whole", "length": 64, "channels": 52}
    config["model"] = {"type": "csijax.MotionNet", "kernels": [2, 5]}
    config["augmentation"] = {"type": "csijax.Augmentation", "noise": 0.123}
    config["optimizer"] |= {"learning_rate": 0.02, "schedule": "exponential", "decay": 0.8}
    config["optimizer"] |= {"beta2": 0.95, "weight_decay": 0.0, "method": "adam"}
    summary = made_up_summary(config=config, processor="Xeon 6", select={"day": ["2", "1"]})
    data = replace(
        summary.data,
        captures=12,
        kinds={"intel, 30 subcarriers": 50, "esp32, 52 subcarriers": 10},
        rate=[99.96, 100.0, 100.04],
        seconds=[1.5, 2.0, 6.25],
    )
    text = methods_paragraph(replace(summary, data=data))
    for words in (
        "60 recordings of 3 classes by 4 people",
        "from the dataset “kitchen” (selected by day: 1, 2).",
        "cut from 12 captures",
        "intel, 30 subcarriers (50 recordings); esp32, 52 subcarriers (10 recordings).",
        "rate was 100 Hz.",
        "lasted 1.5 to 6.2 s (median 2).",
        "leave-one-subject-out cross-validation (4 folds)",
        "1,000 steps (5 epochs)",
        "of Adam (learning rate 0.02, multiplied by 0.8 each epoch, β₂ 0.95)",
        "the amplitudes of 52 streams at 64 times",
        "small 1D CNNs (kernels (2, 5)).",
        "random changes to the signal (noise 0.123)",
        "rests on only 4 people",
        "Xeon 6",
    ):
        assert words in text
    assert "Doppler" not in text


def test_methods_of_other_protocols():
    summary = made_up_summary()
    fold = replace(summary.folds[0], train=["p2", "p4"], validation=["p10"])
    assert "a test set (1 person)" in methods_paragraph(
        replace(summary, planned_folds=1, folds=[fold])
    )
    shuffled = replace(summary, planned_folds=1, folds=[fold], **RANDOM)
    assert "about 60%, 20% and 20%" in methods_paragraph(shuffled)
    config = summary.config | {"imaging": {"code": "my_images"}, "standardize": False}
    text = methods_paragraph(
        made_up_summary(points=0, planned_folds=5, config=config, final_model=True)
    )
    for words in ("subject for 5-fold", "only 4 folds", "drawn as my_images", "final model"):
        assert words in text
    assert not any(word in text for word in ("Adam", "augmented", "standardised", "leave-one"))


def test_the_definition_of_the_motion_features_matches_their_code():
    text = methods_paragraph(made_up_summary())
    (low, *_, high), (short, *_, long) = features._FREQUENCIES, features._LAG_SECONDS
    assert f"from {low:g} to {high:g} Hz" in text
    assert f"from {1000 * short:.0f} ms to {long:.1f} s" in text
    summary = made_up_summary()
    profiles = replace(summary.data, kinds={"mat, 20 × 20 velocities": 60})
    text = methods_paragraph(replace(summary, data=profiles))
    assert "speeds and directions" in text and "Doppler" not in text and "frames" not in text


@pytest.mark.parametrize("name", sorted(info.name for info in iter_modules(configs.__path__)))
def test_every_shipped_recipe_is_put_in_words(name):
    text = methods_paragraph(made_up_summary(config=describe(load_config(name))))
    assert not any(slip in text for slip in ("=", " ,", " .", "( ", " )", "None"))


def test_uneven_classes_show_what_guessing_the_commonest_scores():
    summary = made_up_summary()
    assert context(summary) == []
    per_class = summary.per_class | {"walk": replace(summary.per_class["walk"], count=160)}
    assert "accuracy of 80.0%" in context(replace(summary, per_class=per_class, count=200))[0]


def test_runs_side_by_side_keep_their_marks():
    leaky = made_up_summary(**RANDOM, people_on_both_sides=["p1"], simulated=True)
    text = side_by_side([leaky, made_up_summary()])
    assert "random-recording: LEAKY" in text and "subject: tested" in text and "SIMULATED" in text


def test_pandas_takes_the_unrounded_tables():
    summary = made_up_summary(**ROOMS, calibrated=CALIBRATED)
    frames = {name: pd.DataFrame(records) for name, records in table_records(summary).items()}
    assert "per_person" not in frames and frames["overall"].macro_f1[0] == summary.macro_f1
    assert (
        frames["per_group"].set_index("room").macro_f1["lab"] == summary.per_group["lab"].macro_f1
    )
    counts = frames["confusion"].pivot(index="true", columns="predicted", values="count")
    assert counts.to_numpy().tolist() == summary.confusion.counts


def test_a_tie_rounds_alike_however_it_was_computed():
    assert percent(np.nextafter(93 / 240, 0)) == percent(np.nextafter(93 / 240, 1)) == "38.8"


def test_plurals():
    nouns = [counted(2, noun) for noun in ("person", "class", "day", "city", "batch")]
    assert nouns == ["2 people", "2 classes", "2 days", "2 cities", "2 batches"]


def test_columns_line_up_in_any_script_and_numbers_stay_as_written():
    assert text_table([["走路", "1.50"], ["007", "1e3"]]) == "走路  1.50\n007    1e3"
