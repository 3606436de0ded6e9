"""Folders of runs that never trained: random guesses, split and scored by the real code."""

import functools

import msgspec
import numpy as np

from csijax.config import load_config
from csijax.datasets import Dataset
from csijax.datasets.splits import Split
from csijax.files import write_csv, write_json
from csijax.runs.plan import RunPlan
from csijax.runs.summarizing import summarize
from csijax.scoring.summary import Throughput


def made_up_run(
    folder,
    people=("p1", "p2", "p10", "p4"),
    classes=("fall", "sit", "walk"),
    *,
    split="subject",
    folds=None,
    holdout=False,
    finished=None,
    skill=1.5,
    seed=0,
    **changes,
):
    """Writes the results into `folder`, and returns them. `changes` replace their entries."""
    dataset, split = _dataset(tuple(people), tuple(classes)), Split.parse(split)
    recordings = [entry.recording for entry in dataset.index.entries]
    if holdout:
        planned = [split.holdout(recordings, seed)]
    else:
        planned = split.cross_validation(recordings, folds, seed)
    everything = np.arange(len(recordings))
    plan = RunPlan(dataset, everything.tolist(), recordings, split, everything, planned)
    is_true = np.array([recording.label for recording in recordings])[:, None] == plan.classes
    random = np.random.default_rng([seed, round(100 * skill)])
    guesses = np.exp(skill * is_true + random.normal(size=is_true.shape))
    guesses /= guesses.sum(axis=1, keepdims=True)
    done = range(len(planned)) if finished is None else finished
    predictions = plan.predictions({number: [guesses[planned[number].test]] for number in done})
    speed = Throughput(
        ms_per_step=4.25, examples_per_second=22588, training_seconds=3, input_wait_share=0.1
    )
    summary = summarize(
        plan,
        predictions,
        load_config("default"),
        {number: [] for number in done},
        protocol="60/20/20" if holdout else "cross-validation",
        throughput=speed,
        devices=["1 × cpu"],
    )
    results = msgspec.to_builtins(summary) | {"data_fingerprint": "f00d", **changes}
    write_json(folder / "results.json", results)
    write_csv(folder / "predictions.csv", predictions.by_recording().records([]))
    return results


@functools.cache
def _dataset(people, classes):
    subjects, labels = zip(
        *((p, c) for p in people for c in classes for _ in range(5)), strict=True
    )
    signals = np.random.default_rng(0).random((len(labels), 20, 8))
    return Dataset.from_arrays(signals, labels, subjects, rate=10)
