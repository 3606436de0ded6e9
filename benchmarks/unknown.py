"""Withholds one class at a time, and counts how often it is then called unknown.

    python -m benchmarks.unknown --data data/uabc --workdir runs/unknown

Each model is trained on 60% of the people without the class. Its threshold comes from 20% more,
also without it, and the figures from the rest. The same command continues.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags, logging

import csijax
from benchmarks.race import print_row
from csijax.cli.process import tune_for_training
from csijax.datasets import Dataset, splits
from csijax.inference.heads.novelty import points_of, threshold_for
from csijax.inference.model import load_model
from csijax.runs.novelty import fit_known, held_out_distances
from csijax.training.cutting import cut_examples
from csijax.training.trainer import Trainer

_DATA = flags.DEFINE_string("data", None, "a prepared dataset", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "where the models go", required=True)
_SEEDS = flags.DEFINE_integer("seeds", 2, "how many splits of the people")
_STEPS = flags.DEFINE_integer("steps", 300, "updates for each model")


def rates(withheld: np.ndarray, others: np.ndarray, threshold: float) -> list[float]:
    """The share of each beyond the threshold, and the area under the ROC curve."""
    area = np.mean(np.sign(withheld[:, None] - others)) / 2 + 0.5
    return [np.mean(withheld > threshold), np.mean(others > threshold), area]


def trials(dataset: Dataset, workdir: Path) -> Iterator[tuple[str, list[float]]]:
    """For each split and withheld class, `rates` by distance and then by confidence."""
    config = dataclasses.replace(csijax.load_config(), max_steps=_STEPS.value)
    everything = range(len(dataset.recordings))
    examples = cut_examples(dataset, everything, config.examples, workdir / "examples", 0)
    signals = examples.stack(everything)  # the default recipe has one example a recording
    examples = dataclasses.replace(examples, signals=list(signals), on_disk=False)
    trainer, labels = Trainer(config), examples.labels
    for seed in range(_SEEDS.value):
        fold = splits.holdout(dataset.recordings, "subject", seed)
        for number, name in enumerate(np.unique(labels).tolist()):
            training, validation = (
                examples.subset(part[labels[part] != name])
                for part in (fold.train, fold.validation)
            )
            folder = workdir / f"seed_{seed}" / f"without_{number}"
            if not (folder / "model").exists():
                trainer.fit(training, examples.subset([]), folder).model.save(folder / "model")
            model = load_model(folder)
            forward = trainer.forward(model.example_shape, len(model.classes))
            model = dataclasses.replace(model, forward=forward)
            known, is_withheld = fit_known(model, training), labels[fold.test] == name
            distances = known.distances(points_of(model, list(signals[fold.test, None])))
            farthest = threshold_for(held_out_distances(model, known, validation))
            doubts = -model.log_probabilities(signals[fold.test]).max(axis=1)
            most_doubt = threshold_for(-model.log_probabilities(validation.signals).max(axis=1))
            by_distance = rates(distances[is_withheld], distances[~is_withheld], farthest)
            yield name, by_distance + rates(doubts[is_withheld], doubts[~is_withheld], most_doubt)


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)  # Orbax reports every save
    tune_for_training()
    dataset = Dataset(_DATA.value)
    names, rows = zip(*trials(dataset, Path(_WORKDIR.value, dataset.path.name)), strict=True)
    columns = ["called unknown", "others called unknown", "AUROC"]
    print_row("Withheld", *columns, *(f"by confidence: {own}" for own in columns), header=True)
    for name in [*sorted(set(names)), "mean"]:
        own = [row for other, row in zip(names, rows, strict=True) if name in (other, "mean")]
        print_row(name, *(f"{100 * share:.0f}" for share in np.mean(own, axis=0)))


if __name__ == "__main__":
    app.run(main)
