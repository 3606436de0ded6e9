"""Compares a scikit-learn model of your own with the default recipe, on the same folds."""

import dataclasses
import tempfile
from pathlib import Path

from sklearn.linear_model import LogisticRegression

import csijax

# Simulated stand-ins for your own arrays: (time, subcarrier, rx, tx) for each recording.
with tempfile.TemporaryDirectory() as folder:
    csijax.datasets.simulate(folder, people=4, repetitions=4, activities=3)
    files = sorted(Path(folder).glob("*/*.dat"))
    signals = [csijax.read(file).csi for file in files]
labels = [file.stem.partition("_")[0] for file in files]
people = [file.parent.name for file in files]

data = csijax.Dataset.from_arrays(signals, labels, people, rate=100)

configs = {
    "default": dataclasses.replace(csijax.load_config(), max_steps=60),  # short, for the example
    "mine": csijax.Config(model=LogisticRegression(C=0.01), standardize=True),
}
results = {name: csijax.crossval(data, config=config) for name, config in configs.items()}

comparison = csijax.compare(results, baseline="default", out="comparison")
for run in comparison["runs"]:
    print(f"{run['name']}: macro F1 {run['score']:.1%} on SIMULATED data")
print("The paired test is in comparison/comparison.html")
