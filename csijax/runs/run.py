"""One run: its data, its folds, and the training of each."""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Sequence

import numpy as np

from csijax.config import Config
from csijax.datasets import Dataset
from csijax.datasets.duplicates.search import signatures
from csijax.datasets.splits import Fold
from csijax.inference.expected_input import ExpectedInput
from csijax.inference.model import Model, load_model
from csijax.runs.workdir import FoldResult, Workdir
from csijax.scoring.results import Plan
from csijax.training import hosts
from csijax.training.example_set import ExampleSet
from csijax.training.loop import predict
from csijax.training.trainer import Trainer

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """`chosen` holds the dataset's position of each recording of `plan`.

    A fold is a number, or None for the fit on everyone.
    """

    dataset: Dataset
    chosen: Sequence[int]
    config: Config
    plan: Plan
    examples: ExampleSet
    workdir: Workdir
    trainer: Trainer

    def train_fold(self, number: int | None) -> None:
        """Trains and tests a fold, unless that has been done."""
        lock = self.workdir.training(number) if hosts.is_lead() else contextlib.nullcontext()
        with lock:
            if hosts.lead_decides(self.workdir.is_finished(number)):
                _log.info("%s is kept from an earlier start", self.workdir.fold(number))
            else:
                self._train_fold(number)

    @functools.cached_property
    def finished(self) -> dict[int, FoldResult]:
        """The numbered folds that had finished, in any process, when this was first asked for."""
        return {
            number: self.workdir.read_fold(number, (len(fold.test), len(self.plan.classes)))
            for number, fold in enumerate(self.plan.folds)
            if self.workdir.is_finished(number)
        }

    def fold_model(self, number: int | None) -> Model:
        model = load_model(self.workdir.model(number), config=self.config)
        compiled = self.trainer.forward(model.example_shape, len(model.classes))
        return dataclasses.replace(model, forward=compiled)

    def _train_fold(self, number: int | None) -> None:
        plan, started = self.plan, time.monotonic()
        if number is None:
            fold = Fold(np.arange(len(self.examples)), *np.empty((2, 0), np.intp))
            _log.info("Fitting on everyone")
        else:
            fold = plan.folds[number]
            people = ", ".join(plan.people(fold.test))
            _log.info("Fold %d of 0-%d tests %s", number, len(plan.folds) - 1, people)
        training, validation, test = map(
            self.examples.subset, (fold.train, fold.validation, fold.test)
        )
        trained = self.trainer.fit(training, validation, self.workdir.fold(number))
        model = trained.model
        if untrained := np.setdiff1d(test.labels, model.classes).tolist():
            _log.warning(
                "  no training recording shows %s: those count as errors", ", ".join(untrained)
            )
        probabilities = np.zeros((len(test), len(plan.classes)))
        if len(test):
            probabilities[:, np.isin(plan.classes, model.classes)] = np.exp(predict(model, test))
        if hosts.is_lead():
            self._with_origin(model, fold.train).save(self.workdir.model(number))
            timing, devices = vars(trained.timing), hosts.describe_devices()
            self.workdir.write_fold(
                number, FoldResult(probabilities, trained.history, timing, devices)
            )
        _log.info("  done in %.1f s", time.monotonic() - started)

    def _with_origin(self, model: Model, examples: np.ndarray) -> Model:
        """`model` with the input that it expects, and what tells its training data from new."""
        seen = [self.chosen[owner] for owner in np.unique(self.plan.owners[examples])]
        entries = [self.dataset.index.entries[position] for position in seen]
        trained_on = {
            "people": self.plan.people(examples),
            "digests": {entry.digest: entry.recording.name for entry in entries},
            "simulated": self.dataset.simulated,
        }
        expected = ExpectedInput.of(self.dataset, seen, self.chosen)
        facts = {"trained_on": trained_on, "input": dataclasses.asdict(expected)}
        return dataclasses.replace(model, facts=facts, extras=signatures(self.dataset, seen))
