"""csijax's recipes and features as scikit-learn estimators. Needs the `classical` extra."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from csijax.config import Config, as_config
from csijax.config.overrides import with_changes
from csijax.datasets.stacked import as_recordings
from csijax.errors import InputError
from csijax.files import PathLike
from csijax.signals.examples import Examples
from csijax.signals.features import Motion
from csijax.signals.pooling import mean_by_owner
from csijax.signals.preprocessing import preprocess
from csijax.training.example_set import ExampleSet
from csijax.training.fit import Fit, Trained
from csijax.training.machine import usable_cores
from csijax.training.runtime import Runtime
from csijax.training.scheduler import train_all


class ActivityClassifier(ClassifierMixin, BaseEstimator):
    """A csijax recipe as a scikit-learn classifier of recordings.

    `X` is one array of (recording, time, subcarrier[, rx[, tx]]), or a list of arrays or captures
    of different lengths. To score it on new people, give `cv=` the folds of `Dataset.folds`, or a
    splitter by group. A search reaches the config's fields as in `config__model__width`.

    Args:
        config: A `Config`, the name of a recipe, or a config file.
        rate: Packets per second. Only captures that know their times can do without.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        model_: The trained `Model`, whose classes are positions in `classes_`.
    """

    def __init__(self, config: Config | PathLike = "default", rate: float | None = None) -> None:
        self.config = config
        self.rate = rate

    def set_params(self, **params: Any) -> "ActivityClassifier":
        nested = [name for name in params if name.startswith("config__")]
        changes = {
            name.removeprefix("config__").replace("__", "."): params.pop(name) for name in nested
        }
        super().set_params(**params)
        if changes:
            self.config = with_changes(as_config(self.config), changes)
        return self

    def fit(self, X: Any, y: Any) -> "ActivityClassifier":
        """Trains on the recordings `X` and their labels `y`."""
        config = as_config(self.config).resolved()
        signals, owners = _cut(config.examples, X, self.rate)
        classes, codes = np.unique(column_or_1d(y), return_inverse=True)
        if len(codes) != owners[-1] + 1 or len(classes) < 2:
            raise InputError(
                f"`y=` must hold one label for each of the {owners[-1] + 1} recordings, and at "
                f"least two classes. It has {len(codes)} labels of {len(classes)}."
            )
        # Padded, so that the names sort as the numbers do.
        labels = np.char.zfill(codes.astype(str), len(str(len(classes))))[owners]
        examples, trained = ExampleSet.of(signals, labels, owners), list[Trained]()
        fit = Fit(config=config, examples=examples, train=examples.positions, finish=trained.append)
        train_all([fit], Runtime())
        self.classes_, self.model_ = classes, trained[0].model
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Computes (recording, class) probabilities: the mean over each recording's examples."""
        check_is_fitted(self)
        signals, owners = _cut(self.model_.config.examples, X, self.rate)
        if signals[0].shape != self.model_.example_shape:
            raise InputError("These recordings have other receivers than those of `fit`.")
        return mean_by_owner(np.exp(self.model_.log_probabilities(signals)), owners)

    def predict(self, X: Any) -> np.ndarray:
        """Gives each recording its likeliest label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class MotionFeatures(TransformerMixin, BaseEstimator):
    """The motion features of the whole channel as a scikit-learn transformer. It fits nothing.

    >>> signals = np.random.default_rng(0).random((2, 100, 30))
    >>> MotionFeatures(rate=50, frames=8).fit_transform(signals).shape
    (2, 392)

    Args:
        rate: Packets per second. Only captures that know their times can do without.
        frames: The number of stretches of each recording that the features are averaged over.
    """

    def __init__(self, rate: float | None = None, frames: int = Motion.frames) -> None:
        self.rate = rate
        self.frames = frames

    def fit(self, X: Any, y: Any = None) -> "MotionFeatures":
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Computes (recording, frame × feature) from recordings as `ActivityClassifier` takes."""
        signals, _ = _cut(Motion(frames=self.frames, repair=True), X, self.rate)
        return np.reshape(signals, (len(signals), -1))

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _cut(cut: Examples, X: Any, rate: float | None) -> tuple[Sequence[np.ndarray], np.ndarray]:
    """Gives the examples of all recordings, and the row of `X` that each comes from."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        cuts = list(pool.map(functools.partial(preprocess, cut), as_recordings(X, rate)))
    if len({examples.shape[1:] for examples in cuts}) > 1:
        raise InputError(
            "The recordings give examples of different shapes. Give all the same receivers."
        )
    owners = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
    return [example for examples in cuts for example in examples], owners
