"""Counts how often the interval that `calibrate` prints holds the accuracy on later recordings.

    csijax crossval --data data/uabc --workdir runs/uabc
    python -m benchmarks.calibration --data data/uabc --run runs/uabc

Each fold's model is calibrated on its test person's earliest recordings, and tested on the rest.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

import csijax
from benchmarks.race import print_row
from csijax.cli.process import tune_for_training
from csijax.runs.calibrate import estimate_accuracy
from csijax.runs.few_shot import Activations, earliest_first, rank_in_class
from csijax.runs.new_data import NewData
from csijax.scoring.summary import read_summary

_DATA = flags.DEFINE_string("data", None, "a prepared dataset", required=True)
_RUN = flags.DEFINE_string("run", None, "its finished cross-validation by person", required=True)


def trials(dataset: csijax.Dataset, run: Path) -> Iterator[list[float]]:
    """For each person and 2, 3 and 5 recordings per class: low, estimate, high and the truth."""
    for fold in read_summary(run).folds:
        predictor = csijax.load_predictor(run, fold.fold)
        new = NewData(predictor, dataset, {"subject": fold.test})
        activations = Activations.of(predictor.model, new.examples(run / ".examples"), new.labels)
        order = np.array(earliest_first([dataset.index.entries[at] for at in new.chosen]))
        ranks = rank_in_class(activations.classes[order])
        for count in (2, 3, 5):
            early, later = order[ranks < count], order[ranks >= count]
            estimate = estimate_accuracy(activations, early)[0]
            guesses = activations.predict(later, activations.fit(early)).argmax(axis=1)
            low, high = estimate["interval_after"]
            yield [low, estimate["after"], high, np.mean(guesses == activations.classes[later])]


def main(_: Sequence[str]) -> None:
    tune_for_training()
    low, estimate, high, truth = np.transpose(
        [*trials(csijax.Dataset(_DATA.value), Path(_RUN.value))]
    )
    print_row("Calibrations", "held", "too high", "mean interval", "estimate", "truth", header=True)
    held, above = np.sum((low <= truth) & (truth <= high)), np.sum(truth < low)
    means = [f"{100 * values.mean():.0f}" for values in (low, high, estimate, truth)]
    print_row(len(truth), held, above, " to ".join(means[:2]), *means[2:])


if __name__ == "__main__":
    app.run(main)
