"""Reading finished runs, and checking that they faced the same test."""

import collections
import csv
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json
from csijax.reporting.scores import SCORES
from csijax.reporting.statements import NEW_DATA, Results, counted, listed
from csijax.runs.workdir import FORMAT_VERSION

_REWRITE = "Repeat the run's command to write it again."
_NEEDED = {
    *("split", "unit", "count", "chance", "interval", "per_person", "per_recording", *SCORES),
    *("format_version", "config", "data", "data_fingerprint", "simulated"),
    *("folds", "planned_folds", "people_on_both_sides"),
}


@dataclasses.dataclass(frozen=True)
class ScoredRun:
    """A run's results, and the fold that tested each recording."""

    name: str
    path: Path
    results: Results
    tested: frozenset[tuple[str, int]]


def read_runs(folders: Sequence[PathLike]) -> list[ScoredRun]:
    """The runs, each named by what sets its path apart. Raises unless they can be ranked."""
    paths = [Path(folder) for folder in folders]
    wholes = [path.resolve() for path in paths]
    if len(paths) < 2:
        raise InputError("A comparison needs at least two runs: csijax compare RUN RUN...")
    for place, whole in enumerate(wholes):
        if whole in wholes[:place]:
            raise InputError(f"{paths[place]} is given twice. Name each run once.")
    runs = [_read(name, path) for name, path in zip(_names(wholes), paths, strict=True)]
    for other in runs[1:]:
        if difference := _difference(runs[0], other):
            raise InputError(f"Cannot rank {runs[0].path} against {other.path}: {difference}")
    return runs


def _names(paths: Sequence[Path]) -> list[str]:
    """The paths without the folders at either end that all of them share."""
    parts = [path.parts for path in paths]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while min(map(len, parts)) > 1 and len({own[end] for own in parts}) == 1:
            parts = [own[rest] for own in parts]
    return [Path(*own).as_posix() for own in parts]


def _read(name: str, path: Path) -> ScoredRun:
    scores, predictions = path / "results.json", path / "predictions.csv"
    if not scores.is_file():
        raise InputError(
            f"{path} is not a folder with a results.json. Give the --workdir of a `train`, "
            "`crossval` or `evaluate` that has finished a fold."
        )
    results = read_json(scores, _REWRITE)
    if "format_version" in results:
        check_format_version(results, FORMAT_VERSION, path)
    if missing := _NEEDED - results.keys():
        raise InputError(f"{scores} lacks {listed(missing)}. {_REWRITE}")
    changed = InputError(f"{predictions} is missing or was changed. {_REWRITE}")
    try:
        with predictions.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["recording"].strip()]
        tested = frozenset((row["recording"], int(row["fold"])) for row in rows)
    except (FileNotFoundError, KeyError, AttributeError, TypeError, ValueError, csv.Error) as error:
        raise changed from error
    if len(rows) != results["per_recording"]["count"]:
        raise changed
    return ScoredRun(name, path, results, tested)


def _difference(first: ScoredRun, second: ScoredRun) -> str:
    """Why the two scores cannot be set against each other, and the remedy. Empty if they can."""
    if first.results["data_fingerprint"] != second.results["data_fingerprint"]:
        one, other = (
            f"{own['data']['name']}, fingerprint {own['data_fingerprint'][:12]}"
            for own in (first.results, second.results)
        )
        return f"they differ in their data ({one}, against {other}). Run both on one dataset."
    for (what, remedy, one), (_, _, other) in zip(_terms(first), _terms(second), strict=True):
        if one != other:
            return f"they differ in {what} ({one} against {other}). {remedy}"
    if _deal(first) != _deal(second):
        return (
            "their folds hold different people or recordings. Use one --config.seed, which deals "
            "the folds, or `crossval` by subject without --folds."
        )
    return ""


def _terms(run: ScoredRun) -> list[tuple[str, str, str]]:
    results = run.results
    chosen = "; ".join(f"{k}={listed(v)}" for k, v in sorted(results.get("select", {}).items()))
    finished = listed(str(fold["fold"]) for fold in results["folds"])
    return [
        ("the recordings selected", "Use the same --select.", chosen or "all"),
        ("their split", "Use one --split. `csijax inflation` compares splits.", results["split"]),
        (
            "their folds",
            "Use the same command and --folds.",
            counted(results["planned_folds"], "fold"),
        ),
        ("the folds that have finished", "Repeat their commands to finish them.", finished),
        (
            "what they scored",
            "Recipes that cut different examples need a split that scores recordings."
            if results["unit"] == "example"
            else "Leave the same recordings out of both, with --select.",
            counted(results["count"], results["unit"]),
        ),
        (
            "the people who are in both training and test",
            "Test both on people whom neither was trained on.",
            listed(results["people_on_both_sides"]) or "nobody",
        ),
    ]


def _deal(run: ScoredRun) -> Any:
    # Models that are tested on new data may have been trained on anyone else.
    parts = ["test"] if run.results["split"] == NEW_DATA else ["train", "validation", "test"]
    recordings = collections.defaultdict(list)
    for recording, number in sorted(run.tested):
        recordings[number].append(recording)
    # Sorted, because the same folds may have other numbers.
    folds = sorted(
        ([fold[part] for part in parts], recordings[fold["fold"]]) for fold in run.results["folds"]
    )
    # A split of examples is dealt by the seed, and predictions.csv has no row for each example.
    seed = run.results["config"]["seed"] if run.results["unit"] == "example" else None
    return folds, seed
