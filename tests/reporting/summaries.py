"""Summaries of runs that never trained: random guesses, scored by the real metrics."""

import dataclasses

import numpy as np

from csijax.config import load_config
from csijax.config.serialization import describe
from csijax.scoring.intervals import group_interval
from csijax.scoring.metrics import Scores, mean_class_scores, mean_scores
from csijax.scoring.summary import (
    CalibratedScores,
    Confidence,
    ConfidenceBin,
    Confusion,
    DataSummary,
    FoldSummary,
    Summary,
    Throughput,
)

AWKWARD_NAMES = (
    "<script>document.title = 'ran'</script>",
    '"><img src=x onerror=alert(1)>',
    "$x$ & 50% \\input{a} {{ 7 * 7 }}",
    "=1+1",
    "走路",
    "سقوط",
    "a_very_long_name_" * 6,
)
CONFIDENCE = Confidence(
    temperature=0.7,
    error_before=0.123,
    error_after=0.031,
    count=30,
    bins=[ConfidenceBin(0.5, 0.4, 10), ConfidenceBin(0.9, 0.95, 20)],
    method="Other folds fitted it.",
)


def all_scores(value, count=40):
    return Scores(
        macro_f1=value, macro_precision=value, macro_recall=value, accuracy=value, count=count
    )


CALIBRATED = {
    "5": CalibratedScores(**vars(all_scores(0.987)), people=4, uncalibrated=all_scores(0.456))
}


def made_up_summary(
    groups=("p1", "p2", "p10", "p4"),
    classes=("fall", "sit", "walk"),
    *,
    group="subject",
    people=(),
    points=5,
    validated=False,
    **changes,
):
    """Holds out each of `groups`. If those are not people, `people` are in all of them."""
    random = np.random.default_rng(0)
    odds = (np.eye(len(classes)) + 1 / len(classes)) / 2
    counts = random.multinomial(5, odds, (len(groups), 1, len(classes)))
    pooled, per_group = counts.sum(axis=0), dict(zip(groups, map(mean_scores, counts), strict=True))
    overall, by_person = mean_scores(pooled), group == "subject"
    folds = [
        FoldSummary(
            **vars(scores),
            fold=number,
            train=[other for other in groups if other != name] if by_person else [*people],
            validation=[],
            test=[name] if by_person else [*people],
            test_values={} if by_person else {group: [name]},
            history=_history(points, validated, random),
        )
        for number, (name, scores) in enumerate(per_group.items())
    ]
    per_person = per_group if by_person else dict.fromkeys(people, overall)
    summary = Summary(
        **vars(overall),
        split=group,
        held_out=[group],
        group=group,
        protocol="cross-validation",
        unit="recording",
        leaky=False,
        people_on_both_sides=[*people],
        interval=group_interval(counts),
        chance=1 / len(classes),
        per_recording=overall,
        per_example=overall,
        per_group=per_group,
        per_person=per_person,
        per_class=dict(zip(classes, mean_class_scores(pooled), strict=True)),
        confusion=Confusion([*classes], pooled[0].tolist()),
        left_out={},
        planned_folds=len(folds),
        folds=folds,
        data=DataSummary(
            name="kitchen", recordings=overall.count, people=len(per_person), classes=len(classes)
        ),
        simulated=False,
        data_fingerprint="f00d",
        recipe="mine",
        config=describe(load_config("default")),
        throughput=Throughput(
            ms_per_step=4.25, examples_per_second=22588, training_seconds=3, input_wait_share=0.1
        ),
        devices=["1 × cpu"],
        versions={"csijax": "0.1.0", "jax": "0.10.2"},
    )
    return dataclasses.replace(summary, **changes)


def made_up_comparison(names, group="subject"):
    """Each run scores 11 points below the last, in each of three groups."""
    runs, pairs = [], []
    for rank, name in enumerate(names):
        score = 0.8 - 0.11 * rank
        groups = {"a": score - 0.05, "b": score, "c": score + 0.05}
        runs.append(
            {
                "name": name,
                "score": score,
                "interval": [score - 0.1, score + 0.1],
                "per_person": groups,
            }
        )
        pair = {"first": name, "second": names[0], "difference": score - 0.8}
        pair |= {"interval": [score - 0.83, score - 0.77], "wins": 0, "losses": 3}
        pairs.append(pair | {"p": 0.25, "p_corrected": 0.5})
    return {
        **{"metric": "macro_f1", "dataset": "kitchen", "unit": "recording", "chance": 0.2},
        **{"group": group, "leaky": False, "simulated": False, "basis": f"Split by {group}."},
        **{"people": 3, "too_few_people": True, "smallest_possible_p": 0.5},
        **{"reference": names[0], "runs": runs, "pairs": pairs[1:]},
    }


def made_up_samples(classes, shape=(16, 8)):
    random = np.random.default_rng(0)
    return {name: random.random((3, *shape), np.float32) for name in classes}


def _history(points, validated, random):
    history = []
    for epoch in range(1, points + 1):
        loss = 1.5 / epoch + 0.1 * random.random()
        point = {"step": 200 * epoch, "epoch": epoch, "loss": loss, "accuracy": 1 - loss / 2}
        if validated:
            point |= {"validation_loss": loss + 0.3, "validation_accuracy": 0.85 - loss / 2}
        history.append(point)
    return history
