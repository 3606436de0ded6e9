"""`evaluate`: a finished model's score on another dataset."""

import contextlib
import itertools
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csijax.config import Config
from csijax.datasets import DatasetLike, as_dataset
from csijax.datasets.selection import Selection, normalize
from csijax.datasets.splits import Fold, Split
from csijax.errors import InputError, some_of
from csijax.files import PathLike, staged_folder
from csijax.inference.heads.temperature import Temperature
from csijax.inference.model import align_classes
from csijax.inference.predictor import Predictor, PredictorLike, load_predictor
from csijax.runs.new_data import NewData
from csijax.runs.plan import RunPlan
from csijax.runs.results import Results, sample_inputs
from csijax.runs.summarizing import summarize
from csijax.scoring.confidence import measure_confidence
from csijax.scoring.summary import NEW_DATA
from csijax.training import hosts

_log = logging.getLogger(__name__)


def evaluate(
    run: PredictorLike,
    data: DatasetLike,
    out: PathLike | None = None,
    *,
    select: Selection | None = None,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> Results:
    """Scores a finished model on new data, with the checks of `predict`.

    Recordings that the model was trained or calibrated on, and copies of them, are left out.
    People that it knows are scored, and mark the result as leaky.

    Args:
        run: The folder that `train` or `calibrate` wrote, or a `Predictor`.
        data: As for `crossval`.
        out: A new or empty folder for the results and the report. By default one in
            `run/evaluations`, named after the data, or none for a `Predictor`.
        select: Use only recordings with these values, as in `{"subject": ["anna"]}`.
        fold, config, other_hardware: As for `load_predictor`.
    """
    predictor, dataset = load_predictor(run, fold, config, other_hardware), as_dataset(data)
    new, model = NewData(predictor, dataset, select), predictor.model
    _check_classes(model.classes, set(new.labels))
    path = None if isinstance(run, Predictor) else Path(run)
    out = _unused(path / "evaluations" / dataset.name) if out is None and path else out
    with (
        contextlib.nullcontext() if out is None else staged_folder(Path(out)) as folder,
        tempfile.TemporaryDirectory(dir=folder) as scratch,
    ):
        examples = new.examples(Path(scratch, "examples"))
        everything = Fold.of_masks(np.zeros(len(examples)), np.ones(len(examples)))
        plan = RunPlan(
            *(dataset, new.chosen, new.recordings, Split(NEW_DATA), examples.owners, [everything]),
            left_out=new.left_out,
            other_classes=model.classes,
        )
        probabilities = np.exp(model.log_probabilities(examples))
        tested = plan.predictions({0: [align_classes(probabilities, model.classes, plan.classes)]})
        temperature, calibrated_on = model.head(Temperature), model.provenance.calibrated_on
        method = "The temperature came with the model, and the error is that of this data."
        summary = summarize(
            plan,
            tested,
            model.config,
            histories={0: []},
            known_people=model.provenance.people,
            protocol="a finished model on other data",
            target=model.provenance.target,
            model=path and str(path if fold is None else path / f"fold_{fold}"),
            folder=out and str(out),
            select=normalize(select),
            cautions=new.cautions,
            calibrated_on=len(calibrated_on.digests) if calibrated_on else 0,
            confidence=measure_confidence(
                tested.by_recording(),
                temperature,
                method if temperature else "The model has no temperature.",
            ),
            devices=hosts.describe_devices(),
        )
        results = Results(
            **vars(summary),
            predictions=tested.by_recording(),
            membership=plan.membership([0]),
            samples=sample_inputs(model.forward, examples),
        )
        if folder:
            results.write_into(folder)
    return results


def _check_classes(classes: Sequence[str], labels: set[str]) -> None:
    unknown = some_of(sorted(labels.difference(classes)))
    if labels.isdisjoint(classes):
        raise InputError(
            f"The data's classes ({unknown}) are none of the model's ({some_of(classes)}). "
            "Prepare it with the same labels."
        )
    if unknown:
        _log.warning("The model does not know %s: those count as errors. See `select=`.", unknown)


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())
