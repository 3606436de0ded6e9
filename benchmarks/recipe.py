"""Scores the default recipe, and variants of it, with each person held out in turn.

    python -m benchmarks.recipe --data data/wiar,data/uabc --workdir runs/recipe
    python -m benchmarks.recipe --data data/wiar --workdir runs/recipe --variants all --seeds 1
    python -m benchmarks.recipe --data data/two_rooms --workdir runs/recipe --split room

Every cell is a `csijax.crossval` run below --workdir, so the same command continues.
"""

import csv
import dataclasses
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging

import csijax
from benchmarks.race import print_row
from csijax.cli.process import tune_for_training
from csijax.datasets import Dataset
from csijax.datasets.storage.index import write_index
from csijax.scoring.metrics import scores

# What each changes in the default config.
ABLATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "no_repairs": ("examples", {"repair": False}),
    "no_roots": ("examples", {"roots": False}),
    "no_views": ("examples", {"views": 1}),
    "no_muon": ("optimizer", {"method": "adam"}),
    "no_ridge": ("model", {"random_kernels": 0}),
    "no_phase": ("examples", {"phase": False}),
    "no_direction": ("examples", {"direction": False}),
    "no_doppler": ("examples", {"doppler": False}),
    "no_lags": ("examples", {"lags": False}),
    "no_denoising": ("examples", {"smooth": 256, "components": 256}),
    "no_centering": ("examples", {"centering": 0.0}),
    "no_time_warp": ("augmentation", {"shift": 0.0, "stretch": 0.0, "warp": 0.0}),
    "no_level_shift": ("augmentation", {"level_shift": 0.0}),
    "no_noise": ("augmentation", {"noise": 0.0, "channel_dropout": 0.0}),
}
CONTROLS = ["shuffled_labels", "even_labels"]
RECIPES = ["default", "default_v1"]
VARIANTS = [*RECIPES, *ABLATIONS, *CONTROLS]

_DATA = flags.DEFINE_list("data", None, "prepared datasets", required=True)
_WORKDIR = flags.DEFINE_string("workdir", None, "where the runs go", required=True)
_VARIANTS = flags.DEFINE_list("variants", ["default"], f"all, or some of {VARIANTS}")
_SPLIT = flags.DEFINE_string("split", "subject", "the field to hold out")
_SEEDS = flags.DEFINE_integer("seeds", 3, "how many seeds to run")
flags.register_validator("variants", lambda names: set(names) <= {"all", *VARIANTS})


def with_shuffled_labels(data: Path, copy: Path, seed: int, is_even: bool) -> Path:
    """A copy of the dataset in which each person's labels are dealt out again at random.

    After a plain shuffle some label is the commonest in each true class, and a model that finds it
    is right or wrong about much of that class. With `is_even`, a class gets each equally often.
    """
    index = Dataset(data).index
    recordings = [entry.recording for entry in index.entries]
    labels = np.array([recording.label for recording in recordings])
    subjects = np.array([recording.subject for recording in recordings])
    random = np.random.default_rng(seed)
    for subject in np.unique(subjects):
        rows = np.flatnonzero(subjects == subject)
        mixed = random.permutation(rows)
        if is_even:
            by_class = mixed[np.argsort(labels[mixed], kind="stable")]
            labels[by_class] = np.resize(random.permutation(np.unique(labels)), len(rows))
        else:
            labels[rows] = labels[mixed]
    entries = [
        dataclasses.replace(entry, recording=dataclasses.replace(entry.recording, label=label))
        for entry, label in zip(index.entries, labels.tolist(), strict=True)
    ]
    shutil.copytree(data, copy, dirs_exist_ok=True)
    write_index(copy, dataclasses.replace(index, entries=entries))
    return copy


def macro_f1(data: Path, variant: str, seeds: range) -> list[float]:
    """One score for each seed."""
    folder, split = Path(_WORKDIR.value, data.name, _SPLIT.value, variant), _SPLIT.value
    config = csijax.load_config(variant if variant in RECIPES else "default")
    if variant in ABLATIONS:
        part, changes = ABLATIONS[variant]
        changed = dataclasses.replace(getattr(config, part), **changes)
        config = dataclasses.replace(config, **{part: changed})
    if variant not in CONTROLS:
        results = csijax.crossval(data, folder, config, split=split, seeds=seeds)
        return [seed["macro_f1"] for seed in results["per_seed"].values() or [results]]
    found = []
    for seed in seeds:
        is_even, run = variant == "even_labels", folder / f"seed_{seed}"
        shuffled = with_shuffled_labels(data, folder / f"data_{seed}", seed, is_even)
        csijax.crossval(shuffled, run, config, split=split, seeds=[seed])
        found.append(_against_true_labels(data, run / "predictions.csv"))
    return found


def _against_true_labels(data: Path, predictions: Path) -> float:
    """Only the training labels are to be wrong."""
    true = {recording.name: recording.label for recording in Dataset(data).recordings}
    with predictions.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [true[row["recording"]] for row in rows]
    return scores(labels, [row["predicted"] for row in rows]).macro_f1


def cell(variant: str, data: Path) -> str:
    results = [100 * score for score in macro_f1(data, variant, range(_SEEDS.value))]
    spread = f" ({min(results):.1f}–{max(results):.1f})" if len(results) > 1 else ""
    return f"{statistics.mean(results):.1f}{spread}"


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)  # Orbax reports every save
    tune_for_training()
    datasets = list(map(Path, _DATA.value))
    print_row("Macro F1", *(data.name for data in datasets), header=True)
    for variant in VARIANTS if _VARIANTS.value == ["all"] else _VARIANTS.value:
        print_row(variant, *(cell(variant, data) for data in datasets))


if __name__ == "__main__":
    app.run(main)
