"""`evaluate`: a finished model's score on another prepared dataset."""

import dataclasses
import functools
import itertools
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.config import Config, describe
from csijax.datasets import Dataset, selection
from csijax.datasets.splits import Fold
from csijax.errors import InputError
from csijax.files import PathLike, staged_folder, write_csv, write_json
from csijax.inference.predictor import Predictor, load_predictor
from csijax.reporting.report import write_report
from csijax.reporting.statements import NEW_DATA
from csijax.runs import known
from csijax.runs.finishing import samples, versions
from csijax.runs.unseen import Unseen
from csijax.runs.workdir import FORMAT_VERSION, FoldResult
from csijax.scoring.confidence import Predictions, describe_confidence
from csijax.scoring.results import Plan, prediction_rows, summarize
from csijax.training import hosts

_log = logging.getLogger(__name__)


def evaluate(
    run: PathLike,
    data: PathLike,
    out: PathLike | None = None,
    *,
    select: selection.Selection | None = None,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> dict[str, Any]:
    """Scores the model of `run` on `data`, and writes results, predictions and a report.

    Recordings that the model was trained or calibrated on, and copies of them, are left out.
    People that it knows are scored, and mark the result as leaky.

    Args:
        out: A new or empty folder. Default: one in `run/evaluations`, named after `data`.
        select: Use only recordings with these values, as in `{"subject": ["anna"]}`.

    Returns:
        The content of `out/results.json`, whose `folder` is `out`.
    """
    predictor = load_predictor(run, fold, config, other_hardware)
    dataset = Dataset(data)
    unseen = Unseen.of(predictor, dataset, select or {})
    recordings, left_out = unseen.recordings, unseen.left_out
    _check_classes(predictor.classes, set(unseen.labels))
    out = _unused(Path(run, "evaluations", dataset.path.name)) if out is None else Path(out)
    with staged_folder(out) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        examples = unseen.examples(Path(scratch, "examples"))
        nothing = np.empty(0, np.intp)
        everything = Fold(nothing, nothing, np.arange(len(examples)))
        plan = _Plan(
            recordings,
            examples.owners,
            [everything],
            False,
            left_out,
            model_classes=predictor.classes,
        )
        probabilities = np.zeros((len(examples), len(plan.classes)))
        probabilities[:, np.searchsorted(plan.classes, predictor.classes)] = np.exp(
            predictor.scorer.log_probabilities(examples.signals)
        )
        finished = {0: FoldResult(probabilities)}
        results = {
            "format_version": FORMAT_VERSION,
            "split": NEW_DATA,
            "protocol": "a finished model on other data",
            "model": str(run) if fold is None else str(Path(run, f"fold_{fold}")),
            "folder": str(out),
            "select": {field: sorted(values) for field, values in (select or {}).items()},
            **_circumstances(predictor, dataset, plan),
            **_with_known_people(predictor, summarize(plan, finished)),
            "confidence": _confidence(predictor, plan, probabilities),
        }
        write_report(folder, results, samples(predictor.model, examples))
        write_csv(folder / "predictions.csv", prediction_rows(plan, finished))
        write_json(folder / "results.json", results)
    return results


@dataclasses.dataclass(frozen=True, eq=False)
class _Plan(Plan):
    """The model may name a class that no recording shows."""

    model_classes: Sequence[str] = ()

    @functools.cached_property
    def classes(self) -> np.ndarray:
        return np.union1d([recording.label for recording in self.recordings], self.model_classes)


def _check_classes(classes: Sequence[str], labels: set[str]) -> None:
    unknown = ", ".join(sorted(labels.difference(classes)))
    if labels.isdisjoint(classes):
        raise InputError(
            f"The data's classes ({unknown}) are none of the model's ({', '.join(classes)}). "
            "Prepare it with the same labels."
        )
    if unknown:
        _log.warning("The model does not know %s: those count as errors. See --select.", unknown)


def _unused(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(own for own in itertools.chain([path], numbered) if not own.exists())


def _circumstances(predictor: Predictor, dataset: Dataset, plan: Plan) -> dict[str, Any]:
    expected, calibration = predictor.expected, predictor.model.facts.get(known.CALIBRATED[0])
    return {
        "simulated": dataset.simulated,
        "data_fingerprint": dataset.fingerprint,
        "config": describe(predictor.model.config),
        "final_model": False,
        "calibrated_on": len(calibration["digests"]) if calibration else 0,
        "data": {
            "name": dataset.path.name,
            "recordings": len(plan.recordings),
            "people": len({recording.subject for recording in plan.recordings}),
            "classes": len({recording.label for recording in plan.recordings}),
            "trimmed": dataset.index.trimmed or bool(expected and expected.trimmed),
        },
        "devices": hosts.describe_devices(),
        "versions": versions(),
    }


def _with_known_people(predictor: Predictor, summary: dict[str, Any]) -> dict[str, Any]:
    (fold,) = summary["folds"]
    people = known.people(predictor.model)
    return summary | {
        "folds": [fold | {"train": people}],
        "people_on_both_sides": sorted(set(people) & set(fold["test"])),
    }


def _confidence(predictor: Predictor, plan: Plan, probabilities: np.ndarray) -> dict[str, Any]:
    tested = Predictions.of(plan, plan.folds[0].test, probabilities)
    if predictor.temperature is None:
        return describe_confidence(tested, None, None, "The model has no temperature.")
    method = "The temperature came with the model, and the error is that of this data."
    return describe_confidence(
        tested, tested.at(predictor.temperature), predictor.temperature, method
    )
