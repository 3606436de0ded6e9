"""`compare`: runs on the same data and folds, ranked, with paired tests over people."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.comparing import paired
from csijax.comparing.entrants import Entrant, FinishedRun
from csijax.comparing.outside import score_outside
from csijax.errors import InputError, unknown_name
from csijax.files import PathLike, is_replaceable, write_json
from csijax.reporting import statements
from csijax.reporting.comparison_plot import COMPARISON_FILES, write_comparison
from csijax.scoring.metrics import METRICS
from csijax.scoring.summary import Summary

FORMAT_VERSION = 1
MOST_RUNS = 100
_RECORD = "comparison.json"


def compare(
    runs: Sequence[Any] | Mapping[str, Any],
    *,
    metric: str = "macro_f1",
    baseline: Any = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Ranks finished runs, and tests their differences person by person.

    Args:
        runs: A list, or a dict by name. Each is `Results`, a folder that `train`, `crossval` or
            `evaluate` wrote, or another tool's predictions: a CSV file or a data frame with the
            columns `recording` and `predicted`. Those are scored on the recordings of the runs.
        metric: `macro_f1`, `macro_precision`, `macro_recall` or `accuracy`.
        baseline: The run to test each other against, or its name in the dict. Without one, all
            pairs are tested, because the best run is known only from these scores.
        out: A folder for the comparison as a page, a plot, tables and JSON.

    Returns:
        `runs`, best first, and `pairs`, each with the mean over people of `first` minus `second`,
        its `p` and its `p_corrected`. Scores are fractions.

    Raises:
        InputError: The runs differ in their data, splits or finished folds, or a table lacks
            recordings or has unknown ones.
    """
    if metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    named = _named(runs, baseline)
    finished = {name: FinishedRun.of(name, run) for name, run in named.items() if _is_run(run)}
    if not finished:
        raise InputError("Give at least one run of csijax, which says what the true labels are.")
    first, *others = finished.values()
    for other in others:
        first.check_same_test(other)
    given = [
        finished[name].entrant if name in finished else score_outside(name, run, first)
        for name, run in named.items()
    ]
    ranked = sorted(given, key=lambda run: -run.scores.metric(metric))
    reference = ranked[0] if baseline is None else given[0]
    if baseline is None:
        pairs = [(worse, better) for better, worse in itertools.combinations(ranked, 2)]
    else:
        pairs = [(run, reference) for run in ranked if run is not reference]
    shared, groups = first.summary, len(first.summary.per_group)
    copied = ("split", "unit", "chance", "data_fingerprint", "simulated", "group", "leaky")
    comparison = {
        "format_version": FORMAT_VERSION,
        "metric": metric,
        "dataset": shared.data.name,
        **{key: getattr(shared, key) for key in (*copied, "people_on_both_sides")},
        "basis": statements.stamp(shared),
        "people": groups,
        "too_few_people": shared.interval.too_few,
        "reference": reference.name,
        "smallest_possible_p": min(1.0, len(pairs) * paired.smallest_p(groups)),
        "runs": [
            {
                "name": run.name,
                "path": run.path,
                "recipe": run.recipe,
                "score": run.scores.metric(metric),
                "interval": run.interval.metric(metric),
                "per_person": _by_group(run, metric),
            }
            for run in ranked
        ],
        "pairs": _tests(pairs, metric),
    }
    if out is not None:
        _write(Path(out), comparison)
    return comparison


def _is_path(run: Any) -> bool:
    return isinstance(run, str | os.PathLike)


def _is_run(run: Any) -> bool:
    is_table = _is_path(run) and (Path(run).is_file() or Path(run).suffix.lower() == ".csv")
    return isinstance(run, Summary) or (_is_path(run) and not is_table)


def _named(runs: Any, baseline: Any) -> dict[str, Any]:
    """Names each run, and puts any baseline first."""

    def identity(run: Any) -> Any:
        return Path(run).resolve() if _is_path(run) else id(run)

    runs = [runs] if _is_path(runs) or isinstance(runs, Summary) else runs
    is_named = isinstance(runs, Mapping)
    names, given = (list(map(str, runs)), list(runs.values())) if is_named else ([], list(runs))
    baseline = runs[baseline] if is_named and _is_path(baseline) and baseline in runs else baseline
    keys = list(map(identity, given))
    if baseline is not None and identity(baseline) not in keys:
        given, keys, names = [baseline, *given], [identity(baseline), *keys], ["baseline", *names]
    if not 2 <= len(given) <= MOST_RUNS:
        raise InputError(f"A comparison needs at least two runs, and takes at most {MOST_RUNS}.")
    for place, key in enumerate(keys):
        if key in keys[:place]:
            twice = given[place] if _is_path(given[place]) else "A run"
            raise InputError(f"{twice} is given twice. Name each run once.")
    if not is_named:
        paths = iter(_distinct_parts([key for key in keys if isinstance(key, Path)]))
        names = [next(paths) if _is_path(run) else getattr(run, "recipe", "table") for run in given]
        names = [n if names.count(n) == 1 else f"{n} ({i})" for i, n in enumerate(names, 1)]
    order = sorted(range(len(keys)), key=lambda place: keys[place] != identity(baseline))
    return {names[place]: given[place] for place in order}


def _distinct_parts(paths: Sequence[Path]) -> list[str]:
    """Shortens the paths by the folders at either end that all of them share."""
    parts = [path.parts for path in paths]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while min(map(len, parts), default=0) > 1 and len({each[end] for each in parts}) == 1:
            parts = [each[rest] for each in parts]
    return [Path(*each).as_posix() for each in parts]


def _by_group(run: Entrant, metric: str) -> dict[str, float]:
    return {name: run.per_group[name].metric(metric) for name in sorted(run.per_group)}


def _tests(pairs: Sequence[tuple[Entrant, Entrant]], metric: str) -> list[dict[str, Any]]:
    tests: list[dict[str, Any]] = []
    for first, second in pairs:
        one, other = (np.array([*_by_group(run, metric).values()]) for run in (first, second))
        names = {"first": first.name, "second": second.name}
        tests.append(names | paired.paired_difference(one - other))
    corrected = paired.holm([test["p"] for test in tests])
    return [test | {"p_corrected": p} for test, p in zip(tests, corrected, strict=True)]


def _write(folder: Path, comparison: dict[str, Any]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give `out=` a folder.")
    record = folder / _RECORD
    is_ours = record.is_file() and is_replaceable(record, keys=["format_version", "runs", "pairs"])
    taken = [name for name in (_RECORD, *COMPARISON_FILES) if os.path.lexists(folder / name)]
    if taken and not is_ours:
        raise InputError(
            f"{folder / taken[0]} was not written by csijax. Move it, or choose another `out=`."
        )
    write_json(record, comparison)  # first, as it marks the others as ours
    write_comparison(folder, comparison)
