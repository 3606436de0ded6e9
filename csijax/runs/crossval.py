"""`train` and `crossval`: a prepared dataset and a config in, scores on held-out people out."""

import contextlib
import dataclasses
import functools
import logging
import shutil
from collections.abc import Sequence
from typing import Any

from csijax.config import Config, as_config, describe
from csijax.datasets import Dataset, Recording, selection, splits
from csijax.datasets.duplicates.search import find_copies
from csijax.errors import InputError
from csijax.files import PathLike
from csijax.runs.finishing import finish
from csijax.runs.left_out import without_copies
from csijax.runs.run import Run
from csijax.runs.workdir import Workdir
from csijax.scoring.results import Plan
from csijax.signals.preprocessing import preprocess
from csijax.training import hosts
from csijax.training.cutting import cut_examples
from csijax.training.runtime import Runtime
from csijax.training.trainer import Trainer

_log = logging.getLogger(__name__)

NO_SPLIT = "none"

_FOLDS_BEFORE_FINAL_FIT = 5


def train(
    data: PathLike,
    workdir: PathLike,
    config: Config | PathLike = "default",
    *,
    split: str = "subject",
    select: selection.Selection | None = None,
    runtime: Runtime | None = None,
) -> dict[str, Any]:
    """Trains one model on 60% of the people, follows it on 20% and scores it on the rest.

    With `split="none"` the model is fitted on everyone, and its score is that of a
    cross-validation of at most five folds. The arguments and the result are those of `crossval`.
    """
    protocol = _Protocol(split, is_holdout=split != NO_SPLIT)
    return _run(data, workdir, as_config(config), protocol, select or {}, runtime or Runtime())


def crossval(
    data: PathLike,
    workdir: PathLike,
    config: Config | PathLike = "default",
    *,
    split: str = "subject",
    folds: int | None = None,
    fold: int | None = None,
    select: selection.Selection | None = None,
    calibration: bool = False,
    runtime: Runtime | None = None,
) -> dict[str, Any]:
    """Scores every recording once, with a model that was trained on other people.

    Args:
        data: A folder that `prepare` wrote.
        workdir: The run's folder. The same call continues an unfinished run there.
        config: A config, its name or its file.
        split: What training and test must not share: `subject`, another metadata field or several
            with commas between. `random-recording` and `random-example` share people.
        folds: Deal the people into this many groups, and not one each.
        fold: Run only this fold, counted from 0. The scores pool all the folds that are finished.
        select: Use only recordings with these values, as in `{"label": ["walk", "fall"]}`.
        calibration: Also score each person after calibrating on 1, 3 and 5 recordings per class.
        runtime: Devices, memory and checkpoints.

    Returns:
        The content of `workdir/results.json`.
    """
    if split == NO_SPLIT:
        raise InputError("A cross-validation needs a split. Use `csijax train --split none`.")
    protocol = _Protocol(split, folds=folds, only=fold, calibration=calibration)
    return _run(data, workdir, as_config(config), protocol, select or {}, runtime or Runtime())


@dataclasses.dataclass(frozen=True)
class _Protocol:
    """How a run is split, and which of its parts this call does."""

    split: str
    is_holdout: bool = False
    folds: int | None = None
    only: int | None = None
    calibration: bool = False
    fits_everyone: bool = False

    @property
    def name(self) -> str:
        if self.is_holdout:
            return "60/20/20"
        return f"{self.folds}-fold cross-validation" if self.folds else "cross-validation"

    def plan(self, items: Sequence[Recording], seed: int) -> list[splits.Fold]:
        if self.is_holdout:
            return [splits.holdout(items, self.split, seed)]
        return splits.cross_validation(items, self.split, self.folds, seed)


def _before_final_fit(recordings: Sequence[Recording]) -> _Protocol:
    """The cross-validation that gives a model of everyone its score and its confidence."""
    split, groups = "subject", len({recording.subject for recording in recordings})
    if groups < 2:
        split, groups = (
            splits.RANDOM_RECORDING,
            len({recording.capture for recording in recordings}),
        )
        _log.warning("No person can be held out, so the score says nothing about a new person.")
    is_each_in_turn = split == "subject" and groups <= _FOLDS_BEFORE_FINAL_FIT
    folds = None if is_each_in_turn else max(2, min(groups, _FOLDS_BEFORE_FINAL_FIT))
    return _Protocol(split, folds=folds, fits_everyone=True)


def _run(
    data: PathLike,
    path: PathLike,
    config: Config,
    protocol: _Protocol,
    select: selection.Selection,
    runtime: Runtime,
) -> dict[str, Any]:
    hosts.require_accelerator(runtime.accelerator)
    dataset = Dataset(data)
    chosen = selection.select(dataset.recordings, select)
    if protocol.split == NO_SPLIT:
        protocol = _before_final_fit([dataset.recordings[index] for index in chosen])
    identity = {
        "split": protocol.split,
        "protocol": protocol.name,
        "final_model": protocol.fits_everyone,
        "simulated": dataset.simulated,
        "data_fingerprint": dataset.fingerprint,
        "select": {field: sorted(values) for field, values in select.items()},
        "config": describe(config),
    }
    workdir = Workdir(path, identity)
    with workdir.claimed() if hosts.is_lead() else contextlib.nullcontext():
        hosts.wait_for_all()
        run = _plan(dataset, chosen, config, protocol, workdir, runtime)
        for number in range(len(run.plan.folds)) if protocol.only is None else [protocol.only]:
            run.train_fold(number)
        if protocol.fits_everyone:
            run.train_fold(None)
        if hosts.is_lead():
            with workdir.exclusive():
                model = run.fold_model(0) if protocol.is_holdout else None
                model = run.fold_model(None) if protocol.fits_everyone else model
                finish(run, identity, model, protocol.calibration)
            if protocol.only is None:  # other folds' processes may still be reading
                shutil.rmtree(workdir.examples, ignore_errors=True)
        hosts.wait_for_all()
    return workdir.read_results()


def _plan(
    dataset: Dataset,
    chosen: Sequence[int],
    config: Config,
    protocol: _Protocol,
    workdir: Workdir,
    runtime: Runtime,
) -> Run:
    recordings = [dataset.recordings[index] for index in chosen]
    if len({recording.label for recording in recordings}) < 2:
        raise InputError(f"The only class is {recordings[0].label!r}. A model needs at least two.")
    per_example = protocol.split == splits.RANDOM_EXAMPLE
    by_recording = [] if per_example else protocol.plan(recordings, config.seed)
    memory = runtime.memory_mb * 2**20
    cut = functools.partial(preprocess, config.examples)
    examples = cut_examples(dataset, chosen, cut, workdir.examples, memory)
    if per_example:
        folds = protocol.plan([recordings[owner] for owner in examples.owners], config.seed)
    else:
        folds = [fold.of_examples(examples.owners) for fold in by_recording]
    named = {name.strip() for name in protocol.split.split(",")}
    fields = [field for field in recordings[0].metadata if field in named]
    plan = Plan(recordings, examples.owners, folds, per_example, fields=fields)
    plan = without_copies(plan, find_copies(dataset, chosen))
    if protocol.only is not None and not 0 <= protocol.only < len(plan.folds):
        raise InputError(f"--fold must be from 0 to {len(plan.folds) - 1}, not {protocol.only}.")
    _log.info(
        "%d recordings, %d examples%s, %d classes, on %s",
        *(len(chosen), len(examples), " streamed from disk" if examples.on_disk else ""),
        *(len(plan.classes), " and ".join(hosts.describe_devices())),
    )
    return Run(dataset, chosen, config, plan, examples, workdir, Trainer(config, runtime))
