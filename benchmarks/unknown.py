"""Withholds one class at a time, and counts how often it is then called unknown.

    python -m benchmarks.unknown --data data/uabc

Each model is trained on 60% of the people without the class. Its threshold comes from 20% more,
also without it, and the figures from the rest.
"""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np
from absl import app, flags

import csijax
from benchmarks.race import print_row
from csijax.cli.process import tune_for_training
from csijax.datasets import Dataset
from csijax.datasets.splits import Split
from csijax.inference.heads.novelty import threshold_for
from csijax.runs.final_model import fit_novelty
from csijax.signals.preprocessing import preprocess
from csijax.training.cutting import cut_examples
from csijax.training.fit import Fit, Trained
from csijax.training.scheduler import train_all

_DATA = flags.DEFINE_string("data", None, "a prepared dataset", required=True)
_SEEDS = flags.DEFINE_integer("seeds", 2, "how many splits of the people")
_STEPS = flags.DEFINE_integer("steps", 300, "updates for each model")


def rates(tested: np.ndarray, is_withheld: np.ndarray, followed: np.ndarray) -> list[float]:
    """The shares of withheld and other recordings beyond the threshold, and the ROC area."""
    withheld, others = tested[is_withheld], tested[~is_withheld]
    threshold = threshold_for(followed)
    area = np.mean(np.sign(withheld[:, None] - others)) / 2 + 0.5
    return [np.mean(withheld > threshold), np.mean(others > threshold), area]


def trials(dataset: Dataset) -> Iterator[tuple[str, list[float]]]:
    """For each split and withheld class, `rates` by distance and then by confidence."""
    config = dataclasses.replace(csijax.load_config(), max_steps=_STEPS.value)
    labels = np.array([recording.label for recording in dataset.recordings])
    # The default recipe has one example a recording.
    cut = functools.partial(preprocess, config.examples)
    examples = cut_examples(dataset, range(len(labels)), labels, cut)
    for seed in range(_SEEDS.value):
        fold = Split.parse("subject").holdout(dataset.recordings, seed)
        test = examples.subset(fold.test)
        for name in np.unique(labels).tolist():
            train, validation = (
                part[labels[part] != name] for part in (fold.train, fold.validation)
            )
            done: list[Trained] = []
            fit = Fit(config=config, examples=examples, train=train, finish=done.append)
            train_all([fit], csijax.Runtime())
            model, followed = done[0].model, examples.subset(validation)
            novelty, is_withheld = fit_novelty(model, examples.subset(train)), test.labels == name
            far = [
                novelty.distances(model.embed(part, np.arange(len(part))))
                for part in (test, followed)
            ]
            doubt = [-model.log_probabilities(part).max(axis=1) for part in (test, followed)]
            yield name, rates(far[0], is_withheld, far[1]) + rates(doubt[0], is_withheld, doubt[1])


def main(_: Sequence[str]) -> None:
    tune_for_training()
    dataset = Dataset(_DATA.value)
    names, rows = zip(*trials(dataset), strict=True)
    columns = ["called unknown", "others called unknown", "AUROC"]
    print_row("Withheld", *columns, *(f"by confidence: {title}" for title in columns), header=True)
    for name in [*sorted(set(names)), "mean"]:
        chosen = [row for other, row in zip(names, rows, strict=True) if name in (other, "mean")]
        print_row(name, *(f"{100 * share:.0f}" for share in np.mean(chosen, axis=0)))


if __name__ == "__main__":
    app.run(main)
