"""One run: its fits, and the model and probabilities that each leaves."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from csijax.config import Config
from csijax.datasets.splits import Fold
from csijax.errors import some_of
from csijax.inference.expected_input import ExpectedInput
from csijax.inference.heads.stillness import MotionPeak, Stillness, motion_peak
from csijax.inference.model import Model, align_classes
from csijax.inference.provenance import SeenRecordings
from csijax.inference.storage import MODEL_FILE, load_model, save_model
from csijax.models.architecture import is_scikit_learn
from csijax.runs.folder import FitKey, FitResult, RunFolder
from csijax.runs.plan import RunPlan
from csijax.scoring.predictions import Predictions
from csijax.training import hosts
from csijax.training.example_set import ExampleSet
from csijax.training.fit import Fit, Trained, predict

_log = logging.getLogger(__name__)

_PEAKS_PER_CLASS = 8


class Run:
    """The fits of a plan, kept in `folder` or, without one, in memory.

    Attributes:
        seeds: The config's own comes first. It deals the folds, which all seeds share.
        target: The field that is predicted.
    """

    def __init__(
        self,
        plan: RunPlan,
        config: Config,
        examples: ExampleSet,
        folder: RunFolder | None,
        seeds: Sequence[int],
        target: str,
    ) -> None:
        self.plan, self.config, self.examples, self.folder = plan, config, examples, folder
        self.seeds, self.target = seeds, target
        self.stores_models = folder is not None and not is_scikit_learn(config.model)
        self._results: dict[FitKey, FitResult] = {}
        self._models: dict[FitKey, Model] = {}
        self._motion_peak = functools.cache(self._measure_peak)

    def fold(self, number: int | None) -> Fold:
        if number is None:
            return Fold(np.arange(len(self.examples)), *np.empty((2, 0), np.intp))
        return self.plan.folds[number]

    def fit(self, key: FitKey) -> Fit:
        """Describes one training for the scheduler."""
        fold = self.fold(key.fold)
        return Fit(
            name=self._name(key),
            config=dataclasses.replace(self.config, seed=key.seed),
            examples=self.examples,
            train=fold.train,
            validation=fold.validation,
            folder=self.folder.fit(key) if self.folder else None,
            claim=functools.partial(self._claim, key),
            finish=functools.partial(self._finish, key),
        )

    def result(self, key: FitKey) -> FitResult | None:
        """Returns what a fit left, in any process, or None if it has not finished."""
        if key not in self._results and self.folder:
            if self.stores_models and not (self.folder.fit(key) / "model" / MODEL_FILE).exists():
                return None
            shape = len(self.fold(key.fold).test), len(self.plan.classes)
            if stored := self.folder.read_fit(key, shape):
                self._results[key] = stored
        return self._results.get(key)

    def finished_folds(self) -> dict[int, list[FitResult]]:
        """Returns each seed's result, for the folds that have all of them."""
        finished = {}
        for number in range(len(self.plan.folds)):
            results = list(filter(None, (self.result(FitKey(number, seed)) for seed in self.seeds)))
            if len(results) == len(self.seeds):
                finished[number] = results
        return finished

    def model(self, fold: int | None) -> Model | None:
        """Returns the first seed's model. None for a scikit-learn one of an earlier call."""
        key = FitKey(fold, self.seeds[0])
        if not (self.folder and self.stores_models):
            return self._models.get(key)
        return load_model(self.folder.fit(key) / "model", config=self.config)

    def test(self, model: Model, examples: np.ndarray) -> Predictions:
        """Predicts some of the run's examples."""
        probabilities = np.exp(predict(model, self.examples.subset(examples)))
        aligned = align_classes(probabilities, model.classes, self.plan.classes)
        owners = self.plan.owners[examples]
        return Predictions(
            self.plan.recordings, self.plan.classes, owners, 0 * owners, aligned[None]
        )

    def with_origin(self, model: Model, examples: np.ndarray) -> Model:
        """Adds what a model must know of its training `examples` to be used elsewhere."""
        plan, seen = self.plan, self.plan.positions(examples)
        # In a fixed random order, so that the folds measure mostly the same recordings.
        order = np.random.default_rng(0).permutation(len(plan.recordings))
        peaks: dict[str, list[MotionPeak | None]] = {label: [] for label in model.classes}
        for owner in order[np.isin(order, plan.owners[examples])].tolist():
            if len(measured := peaks[plan.recordings[owner].label]) < _PEAKS_PER_CLASS:
                measured.append(self._motion_peak(owner))
        return model.with_heads(Stillness.fit(peaks)).with_provenance(
            target=self.target,
            input=ExpectedInput.of(plan.dataset, seen, plan.chosen),
            trained_on=SeenRecordings.of(plan.dataset, seen),
        )

    def _measure_peak(self, owner: int) -> MotionPeak | None:
        return motion_peak(self.plan.dataset.load(self.plan.chosen[owner]))

    def _name(self, key: FitKey) -> str:
        if key.fold is None:
            return "The fit on all recordings"
        test = self.plan.folds[key.fold].test
        tested = [some_of(self.plan.values(field, test), 3) for field in self.plan.split.fields]
        tested += [f"seed {key.seed}"] * (len(self.seeds) > 1)
        details = f" ({'; '.join(tested)})" if tested else ""
        return f"Fold {key.fold + 1} of {len(self.plan.folds)}{details}"

    @contextlib.contextmanager
    def _claim(self, key: FitKey) -> Iterator[bool]:
        """Keeps other processes from a fit, and yields whether it is still to be done."""
        is_shared = self.folder and hosts.is_lead()
        with self.folder.training(key) if self.folder and is_shared else contextlib.nullcontext():
            is_finished = hosts.lead_decides(self.result(key) is not None)
            if is_finished:
                _log.info("%s is kept from an earlier start", self._name(key))
            yield not is_finished

    def _finish(self, key: FitKey, trained: Trained) -> None:
        fold, model = self.fold(key.fold), trained.model
        tested = self.test(model, fold.test)
        devices = hosts.describe_devices()
        result = FitResult(
            tested.probabilities[0].tolist(), trained.history, trained.timing, devices
        )
        if self.folder and self.stores_models:
            if hosts.is_lead():
                save_model(self.with_origin(model, fold.train), self.folder.fit(key) / "model")
        elif key.seed == self.seeds[0]:
            self._models[key] = model
        if self.folder and hosts.is_lead():
            self.folder.write_fit(key, result)
        self._results[key] = result
        if not len(fold.test):
            _log.info("%s is done", self._name(key))
            return
        scores = (tested if self.plan.counts_examples else tested.by_recording()).scores()
        _log.info("%s: macro F1 %.1f", self._name(key), 100 * scores.macro_f1)
        if untrained := sorted(set(tested.values("label")).difference(model.classes)):
            _log.warning("  no training recording shows %s: those are errors", some_of(untrained))
