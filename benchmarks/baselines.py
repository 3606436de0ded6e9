"""Scores aeon's MiniRocket and Hydra on the folds of `csijax crossval`, as baselines.

    python -m benchmarks.baselines --data data/wiar,data/uabc
    python -m benchmarks.baselines --data data/two_rooms --split room

Each is followed by a ridge classifier, and gets raw amplitudes or the default recipe's features.
"""

import functools
import statistics
from collections.abc import Callable, Sequence

import numpy as np
from absl import app, flags
from aeon.transformations.collection.convolution_based import HydraTransformer, MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import csijax
from benchmarks.race import print_row
from csijax.captures import Capture
from csijax.captures.timing import continuous
from csijax.scoring.metrics import scores
from csijax.signals.preprocessing import preprocess
from csijax.signals.resampling import resample

_DATA = flags.DEFINE_list("data", None, "prepared datasets", required=True)
_SPLIT = flags.DEFINE_string("split", "subject", "the field to hold out")
_INPUTS = flags.DEFINE_list("inputs", ["raw", "features"], "what the baselines get")
_SEEDS = flags.DEFINE_integer("seeds", 3, "how many seeds to run")
_KERNELS = flags.DEFINE_integer("kernels", 2000, "MiniRocket's number of kernels")
_GROUPS = flags.DEFINE_integer("groups", 32, "Hydra's number of groups of 8 kernels")

_STEPS = 256
_VELOCITY_STEPS = 32

# The positions of a fold's training recordings → the features of all recordings.
Transform = Callable[[np.ndarray], np.ndarray]


def raw(captures: Sequence[Capture]) -> np.ndarray:
    """(time, channel): the first sender's amplitudes, or a profile summed along each axis."""
    capture = continuous(captures[0])
    if capture.quantity == "channel":
        amplitudes = np.abs(capture.csi[..., 0]).reshape(len(capture.csi), -1)
        return resample(amplitudes, capture.times, _STEPS)
    # MiniRocket does 10 points better on these sums than on all 400 bins.
    sums = np.hstack([capture.csi.sum(axis=(1, 3)), capture.csi.sum(axis=(2, 3))])
    return np.pad(sums, ((0, _VELOCITY_STEPS), (0, 0)))[:_VELOCITY_STEPS]


def features(captures: Sequence[Capture]) -> np.ndarray:
    """(time, channel): the first example of the default recipe, which is of the whole channel."""
    return preprocess(_default_config().examples, captures)[0]


_default_config = functools.cache(csijax.load_config)


def minirocket(series: np.ndarray, seed: int) -> Transform:
    """Its biases are quantiles of the training recordings, so each fold transforms anew."""
    transformer = MiniRocket(n_kernels=_KERNELS.value, random_state=seed)
    return lambda train: transformer.fit(series[train]).transform(series)


def hydra(series: np.ndarray, seed: int) -> Transform:
    """It fits nothing, so one transform serves all folds. Its counts go under a square root."""
    counts = HydraTransformer(n_groups=_GROUPS.value, random_state=seed).fit_transform(series)
    return lambda train: np.sqrt(np.asarray(counts).clip(0))


def macro_f1(transform: Transform, labels: np.ndarray, folds: Sequence[tuple]) -> float:
    predicted = np.empty_like(labels)
    for train, test in folds:
        rows = transform(train)
        model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-1, 5, 10)))
        predicted[test] = model.fit(rows[train], labels[train]).predict(rows[test])
    tested = np.concatenate([test for _, test in folds])
    return 100 * scores(labels[tested], predicted[tested]).macro_f1


def main(_: Sequence[str]) -> None:
    views = [view for view in (raw, features) if view.__name__ in _INPUTS.value]
    methods = [(view, method) for view in views for method in (minirocket, hydra)]
    print_row("Macro F1", *(f"{m.__name__}, {v.__name__}" for v, m in methods), header=True)
    for dataset in map(csijax.Dataset, _DATA.value):
        labels = np.array([recording.label for recording in dataset.recordings])
        folds, cells = dataset.folds(_SPLIT.value), []
        for view in views:
            series = np.stack([view(dataset.load(i)).T for i in range(len(dataset))])
            for method in (minirocket, hydra):
                results = [macro_f1(method(series, n), labels, folds) for n in range(_SEEDS.value)]
                spread = f" ({min(results):.1f}–{max(results):.1f})" if len(results) > 1 else ""
                cells.append(f"{statistics.mean(results):.1f}{spread}")
        print_row(dataset.name, *cells)


if __name__ == "__main__":
    app.run(main)
