"""The steps of a run: split the data, cut its examples, train the fits, and score them."""

import contextlib
import dataclasses
import functools
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from csijax.config import Config, describe
from csijax.datasets import Dataset, Recording, selection
from csijax.datasets.splits import RANDOM_EXAMPLE, RANDOM_RECORDING, TIME, Fold, Split
from csijax.errors import InputError, wrong_type
from csijax.files import PathLike
from csijax.inference.forward import Forward
from csijax.reporting import report
from csijax.runs.finishing import finish
from csijax.runs.folder import FitKey, RunFolder, continued_config
from csijax.runs.plan import RunPlan, check_answerable
from csijax.runs.results import Results
from csijax.runs.run import Run
from csijax.signals.preprocessing import preprocess
from csijax.training import hosts
from csijax.training.cutting import cut_examples
from csijax.training.example_set import ExampleSet
from csijax.training.fit import Fit
from csijax.training.runtime import Runtime
from csijax.training.scheduler import compile_ahead, train_all

_log = logging.getLogger(__name__)

NO_SPLIT = "none"
_FOLDS_BEFORE_FINAL_FIT = 5


@dataclasses.dataclass(kw_only=True)
class Experiment:
    """The arguments of `crossval` or `train`, checked, and with the folds that they give.

    Attributes:
        is_holdout: Whether there is one 60/20/20 split in place of a cross-validation.
    """

    dataset: Dataset
    config: Config
    split: str
    is_holdout: bool = False
    folds: int | None = None
    fold: int | None = None
    seeds: Sequence[int] = ()
    target: str = "label"
    select: Mapping[str, list[str]]
    calibration: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.seeds, Sequence | np.ndarray) or isinstance(self.seeds, str):
            raise wrong_type("seeds", self.seeds, "a list of whole numbers, such as [0, 1, 2]")
        for name, value in (("folds", self.folds), ("fold", self.fold)):
            if not isinstance(value, int | np.integer | None):
                raise wrong_type(name, value, "a whole number")
        self.seeds = list(dict.fromkeys(map(int, self.seeds))) or [self.config.seed]
        config = self.config.resolved()
        self.config, *_ = [dataclasses.replace(config, seed=seed) for seed in self.seeds]
        self.chosen = selection.select(self.dataset.recordings, self.select)
        self.recordings = selection.with_target(
            [self.dataset.recordings[position] for position in self.chosen], self.target
        )
        self.fits_everyone = self.split == NO_SPLIT
        if self.fits_everyone:
            self._choose_split()
        self._split = Split.parse(self.split)
        by_recording = self._make_folds(self.recordings)
        check_answerable(self.recordings, by_recording, self._split, self.target)
        self._fold_count = len(by_recording)
        self._check_fold(self._fold_count)

    @property
    def protocol(self) -> str:
        if self._split.tested is not None:
            return "one given split"
        if self.is_holdout:
            return "60/20/20"
        return f"{self.folds}-fold cross-validation" if self.folds else "cross-validation"

    @contextlib.contextmanager
    def opened(
        self, workdir: PathLike | None, runtime: Runtime, examples: ExampleSet | None = None
    ) -> Iterator[Run]:
        """Claims the folder and plans the run. It can reuse another run's `examples`."""
        with contextlib.ExitStack() as stack:
            folder = None
            if workdir is not None:
                self.config = continued_config(self.config, workdir)
                folder = RunFolder(workdir, self._identity())
            if folder and hosts.is_lead():
                stack.enter_context(folder.claimed())
            hosts.wait_for_all()
            scratch = folder.examples if folder else None
            scratch = scratch or Path(
                stack.enter_context(tempfile.TemporaryDirectory()), "examples"
            )
            if examples is None:
                cut = functools.partial(preprocess, self.config.examples)
                labels, memory = [r.label for r in self.recordings], runtime.memory_mb * 2**20
                fits = len(self.seeds) * (self._fold_count if self.fold is None else 1)

                def ahead(first: np.ndarray) -> None:
                    if not (folder and folder.has_progress()):  # else little may be left to do
                        forward = Forward(self.config, first.shape[1:], len(set(labels)))
                        compile_ahead(forward, fits + self.fits_everyone, runtime)

                examples = cut_examples(
                    self.dataset, self.chosen, labels, cut, scratch, memory, ahead
                )
            yield Run(self._plan(examples), self.config, examples, folder, self.seeds, self.target)
            if self.fold is None and hosts.is_lead():  # else other processes may still be reading
                shutil.rmtree(scratch, ignore_errors=True)

    def fits(self, run: Run) -> list[Fit]:
        """Lists the trainings that this call is to do."""
        numbers = range(len(run.plan.folds)) if self.fold is None else [self.fold]
        keys = [FitKey(number, seed) for seed in self.seeds for number in numbers]
        return list(map(run.fit, keys + [FitKey(None, self.config.seed)] * self.fits_everyone))

    def results(self, run: Run) -> Results:
        """Scores the finished folds, and writes the run's files."""
        return finish(
            run,
            leaves_model=self.is_holdout or self.fits_everyone,
            calibration=self.calibration,
            protocol=self.protocol,
            select=dict(self.select),
            final_model=self.fits_everyone,
        )

    def _choose_split(self) -> None:
        """Picks the cross-validation that gives a model of everyone its score and confidence."""
        people = {recording.subject for recording in self.recordings}
        if len(people) > 1 and "" not in people and self.target != "subject":
            self.split = "subject"
            if len(people) > _FOLDS_BEFORE_FINAL_FIT:
                self.folds = self.folds or _FOLDS_BEFORE_FINAL_FIT
            return
        _log.warning("No person can be held out, so the score says nothing about a new person.")
        for field in self.recordings[0].metadata if people == {""} else ():
            count = len({recording.metadata[field] for recording in self.recordings})
            with contextlib.suppress(InputError):  # This field cannot be held out.
                split = Split.parse(field)
                folds = self.folds or min(count, _FOLDS_BEFORE_FINAL_FIT)
                planned = split.cross_validation(self.recordings, folds, self.config.seed)
                check_answerable(self.recordings, planned, split, self.target)
                self.split, self.folds = field, folds
                return
        captures = {(recording.label, recording.capture) for recording in self.recordings}
        has_repeats = len(captures) > len({label for label, _ in captures})
        self.split = RANDOM_RECORDING if has_repeats else TIME
        most = len({capture for _, capture in captures}) if has_repeats else _FOLDS_BEFORE_FINAL_FIT
        self.folds = self.folds or max(2, min(most, _FOLDS_BEFORE_FINAL_FIT))

    def _identity(self) -> dict[str, object]:
        return {
            "split": self.split,
            "protocol": self.protocol,
            "target": self.target,
            "final_model": self.fits_everyone,
            "simulated": self.dataset.simulated,
            "data_fingerprint": self.dataset.fingerprint,
            "select": dict(self.select),
            "config": describe(self.config),
        }

    def _make_folds(self, items: Sequence[Recording]) -> list[Fold]:
        if self.is_holdout:
            return [self._split.holdout(items, self.config.seed)]
        return self._split.cross_validation(items, self.folds, self.config.seed)

    def _plan(self, examples: ExampleSet) -> RunPlan:
        owners = examples.owners
        if self.split == RANDOM_EXAMPLE:
            folds = self._make_folds([self.recordings[owner] for owner in owners])
        else:
            folds = [fold.of_examples(owners) for fold in self._make_folds(self.recordings)]
        plan = RunPlan(self.dataset, self.chosen, self.recordings, self._split, owners, folds)
        plan = plan.without_copies()
        self._check_fold(len(plan.folds))
        _log.info(
            "%d recordings, %d examples%s, %d classes, on %s",
            *(len(self.chosen), len(examples), " streamed from disk" if examples.on_disk else ""),
            *(len(plan.classes), " and ".join(hosts.describe_devices())),
        )
        return plan

    def _check_fold(self, count: int) -> None:
        if self.fold is not None and not 0 <= self.fold < count:
            raise InputError(f"`fold=` must be from 0 to {count - 1}, not {self.fold}.")


def run_experiment(experiment: Experiment, workdir: PathLike | None, runtime: Runtime) -> Results:
    if not isinstance(runtime, Runtime):
        raise wrong_type("runtime", runtime, "a csijax.Runtime")
    if not isinstance(workdir, str | os.PathLike | None):
        raise wrong_type("workdir", workdir, "the path of a folder, or None")
    hosts.require_accelerator(runtime.accelerator)
    with experiment.opened(workdir, runtime) as run:
        if workdir is not None:
            threading.Thread(target=report.preload).start()
        train_all(experiment.fits(run), runtime)
        return experiment.results(run)
