"""Scores aeon's MiniRocket on the folds of `csijax crossval`, as a baseline for the default recipe.

python -m benchmarks.minirocket --data data/wiar,data/uabc
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags
from aeon.classification.convolution_based import MiniRocketClassifier

from csijax.captures import Capture
from csijax.datasets import Dataset
from csijax.datasets.duplicates.search import find_copies
from csijax.datasets.splits import Fold, cross_validation
from csijax.runs.left_out import without_copies
from csijax.scoring.metrics import scores
from csijax.scoring.results import Plan
from csijax.signals.resampling import resample

_DATA = flags.DEFINE_list("data", None, "prepared datasets", required=True)
_SEEDS = flags.DEFINE_integer("seeds", 3, "how many seeds to run")
_KERNELS = flags.DEFINE_integer("kernels", 5000, "MiniRocket's number of kernels")

_STEPS = 256
_VELOCITY_STEPS = 32
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def raw(capture: Capture) -> np.ndarray:
    """(time, channel): every amplitude, or a velocity profile summed along each of its axes."""
    if capture.quantity == "channel":
        return resample(np.abs(capture.csi).reshape(len(capture.csi), -1), capture.times, _STEPS)
    # MiniRocket does 10 points better on these sums than on all 400 bins.
    sums = np.hstack([capture.csi.sum(axis=(1, 3)), capture.csi.sum(axis=(2, 3))])
    return np.pad(sums, ((0, _VELOCITY_STEPS), (0, 0)))[:_VELOCITY_STEPS]


def motion(capture: Capture) -> np.ndarray:
    """(time, channel): change at ten lags, distance from three states, and antenna phase."""
    amplitude = np.abs(capture.csi).reshape(len(capture.csi), -1)
    amplitude = amplitude / (amplitude.mean(axis=1, keepdims=True) + 1e-6)
    state = resample(amplitude / (amplitude.mean(axis=0) + 1e-6), capture.times, _STEPS)
    changes = [
        np.pad(np.abs(state[lag:] - state[:-lag]).mean(axis=1), (lag // 2, lag - lag // 2), "edge")
        for lag in _LAGS
    ]
    anchors = (state[:8].mean(axis=0), state[-8:].mean(axis=0), np.median(state, axis=0))
    distances = [np.abs(state - anchor).mean(axis=1) for anchor in anchors]
    features = np.log(np.stack(changes + distances, axis=1) + 1e-4)
    if not np.iscomplexobj(capture.csi) or capture.csi.shape[2] == 1:
        return features
    csi = capture.csi[..., 0]
    products = csi * np.roll(csi, 1, axis=2).conj()
    products /= np.abs(products).mean(axis=1, keepdims=True) + 1e-6
    turns = np.angle((products[1:] * products[:-1].conj()).sum(axis=1))
    return np.concatenate([features, resample(turns, capture.times[1:], _STEPS)], axis=1)


def folds_of(dataset: Dataset) -> Sequence[Fold]:
    everything = range(len(dataset.recordings))
    folds = cross_validation(dataset.recordings, "subject", None, 0)
    plan = Plan(dataset.recordings, np.array(everything), folds, per_example=False)
    return without_copies(plan, find_copies(dataset, everything)).folds


def macro_f1(labels: np.ndarray, series: np.ndarray, folds: Sequence[Fold], seed: int) -> float:
    predicted = np.empty_like(labels)
    for fold in folds:
        model = MiniRocketClassifier(n_kernels=_KERNELS.value, random_state=seed)
        model.fit(series[fold.train], labels[fold.train])
        predicted[fold.test] = model.predict(series[fold.test])
    tested = np.concatenate([fold.test for fold in folds])
    return scores(labels[tested], predicted[tested])["macro_f1"]


def main(_: Sequence[str]) -> None:
    for path in _DATA.value:
        dataset = Dataset(path)
        labels, folds = np.array([r.label for r in dataset.recordings]), folds_of(dataset)
        inputs: list[Callable[[Capture], np.ndarray]] = [raw]
        if dataset.load(0)[0].quantity == "channel":
            inputs.append(motion)
        for view in inputs:
            recordings = map(dataset.load, range(len(dataset.recordings)))
            series = np.stack([np.hstack([view(c) for c in captures]).T for captures in recordings])
            results = [100 * macro_f1(labels, series, folds, n) for n in range(_SEEDS.value)]
            spread = f"{min(results):.1f} to {max(results):.1f}"
            print(
                f"{Path(path).name}, {view.__name__}: {np.mean(results):.1f} ({spread})", flush=True
            )


if __name__ == "__main__":
    app.run(main)
