"""The scores of a run and what they rest on: the content of results.json."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from csijax.config.serialization import upgrade_description
from csijax.errors import InputError
from csijax.files import check_format_version, read_json, typed
from csijax.scoring.intervals import Interval
from csijax.scoring.metrics import ClassScores, Scores

FORMAT_VERSION = 2  # of a run's folder
RESULTS_FILE = "results.json"
PREDICTIONS_FILE = "predictions.csv"
FOLDS_FILE = "folds.csv"
NEW_DATA = "new data"  # the split of `evaluate`
_REMEDY = "Repeat the command that made the run."


@dataclasses.dataclass(frozen=True, kw_only=True)
class FoldSummary(Scores):
    """One fold's scores and members.

    Attributes:
        fold: Its number, from 0.
        train, validation, test: The named people in each part.
        test_values: The tested values of each other field that is held out, such as the room.
        history: Points of its training curves: `step`, `epoch`, `loss`, `accuracy`, and perhaps
            `validation_loss` and `validation_accuracy`. With several seeds, the first one's.
    """

    fold: int
    train: list[str]
    validation: list[str]
    test: list[str]
    test_values: dict[str, list[str]]
    history: list[dict[str, int | float]]


@dataclasses.dataclass(frozen=True)
class Confusion:
    """Counts by true class (rows) and predicted class (columns), summed over the seeds."""

    classes: list[str]
    counts: list[list[int]]


@dataclasses.dataclass(frozen=True)
class ConfidenceBin:
    """The mean confidence and the accuracy of the `count` predictions in a tenth of the range."""

    confidence: float
    accuracy: float
    count: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Confidence:
    """How well the model's confidence matches its accuracy.

    Attributes:
        error_before, error_after: The expected calibration error without and with the temperature.
        method: A sentence on what the temperature was fitted to.
    """

    temperature: float | None
    error_before: float
    error_after: float | None
    count: int
    bins: list[ConfidenceBin]
    method: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class CalibratedScores(Scores):
    """Scores after calibrating to each of `people`, and the same recordings' scores before."""

    people: int
    uncalibrated: Scores


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataSummary:
    """The recordings that a run used.

    Attributes:
        people: The number who are named, which may be 0.
        captures: Fewer than `recordings` if those are segments or windows. None if not recorded.
        kinds: The number of recordings of each format, with its antennas and subcarriers.
        rate, seconds: The lowest, median and highest packet rate and duration. Empty if unknown.
    """

    name: str
    recordings: int
    people: int
    classes: int
    trimmed: bool = False
    captures: int | None = None
    kinds: dict[str, int] = dataclasses.field(default_factory=dict)
    rate: list[float] = dataclasses.field(default_factory=list)
    seconds: list[float] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Throughput:
    """The speed of training. `training_seconds` is summed over fits, which may run side by side."""

    ms_per_step: float | None
    examples_per_second: float
    training_seconds: float
    input_wait_share: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Summary(Scores):
    """A run's scores, pooled over its finished folds and averaged over its seeds.

    Attributes:
        split: As it was given, or "new data" for `evaluate`.
        held_out: The fields that training and test do not share, such as `["subject", "room"]`.
            It is `["time"]` for blocks of time, and empty for a random split and for new data.
        protocol: "60/20/20", "cross-validation" and so on.
        unit: What the scores count.
        target: The field that is predicted.
        leaky: Whether the split is random, or shares the people that it should hold out. A split by
            room that has the same people on both sides is not leaky.
        people_on_both_sides: Those who are in the training and the test data of one model.
        group: The field whose values are the observations of `interval`, and the keys of
            `per_group`: "subject", another field that is held out, "block" or "capture".
        chance: One over the number of classes that were scored.
        per_person: Empty if the data names nobody.
        baseline: The scores of a linear classifier on each input channel's mean and deviation,
            on the same folds.
        left_out: Each recording that was not scored, and its copy in training.
        cautions: Sentences on what else limits the score.
        calibrated: By the number of calibration recordings per class, if that was measured.
        recipe: The config's name, and what was changed in it.
        config: Every setting, as `csijax.config.describe` gives it.
        final_model: Whether a model was then fitted on all recordings.
        model, folder, calibrated_on: Of `evaluate`: where the model was, where the results are,
            and the number of recordings that the model was calibrated on.
    """

    format_version: int = FORMAT_VERSION
    split: str
    held_out: list[str]
    protocol: str
    unit: Literal["recording", "example"]
    target: str = "label"
    leaky: bool
    people_on_both_sides: list[str]
    group: str = "subject"
    interval: Interval
    chance: float
    per_recording: Scores
    per_example: Scores
    per_group: dict[str, Scores]
    per_person: dict[str, Scores]
    per_class: dict[str, ClassScores]
    per_seed: dict[str, Scores] = dataclasses.field(default_factory=dict)
    confusion: Confusion
    baseline: Scores | None = None
    left_out: dict[str, str]
    cautions: list[str] = dataclasses.field(default_factory=list)
    confidence: Confidence | None = None
    calibrated: dict[str, CalibratedScores] = dataclasses.field(default_factory=dict)
    planned_folds: int
    folds: list[FoldSummary]
    data: DataSummary
    simulated: bool
    data_fingerprint: str
    select: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    recipe: str
    config: dict[str, Any]
    final_model: bool = False
    throughput: Throughput | None = None
    devices: list[str]
    processor: str = ""
    versions: dict[str, str]
    model: str | None = None
    folder: str | None = None
    calibrated_on: int = 0


def read_summary(folder: Path) -> Summary:
    """Reads the results.json of a run of any format version."""
    path = folder / RESULTS_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} is not a folder with a {RESULTS_FILE}. Give the folder of a `train`, "
            "`crossval` or `evaluate` that has finished a fold."
        )
    stored = read_json(path, _REMEDY)
    check_format_version(stored, FORMAT_VERSION, folder)
    try:
        stored = _from_version_1(stored) if stored["format_version"] == 1 else stored
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged (no {error}). {_REMEDY}") from error
    return typed(stored, Summary, path, _REMEDY)


def _from_version_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    split = stored["split"]
    names_fields = split != NEW_DATA and not split.startswith("random-")
    return {
        **stored,
        "format_version": FORMAT_VERSION,
        "held_out": [field.strip() for field in split.split(",")] if names_fields else [],
        "leaky": bool(stored["people_on_both_sides"]) and not names_fields,
        "per_group": stored["per_person"],
        "recipe": stored["config"]["name"],
        "config": upgrade_description(stored["config"]),
    }
