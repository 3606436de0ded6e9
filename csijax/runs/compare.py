"""`compare`: runs on the same data and folds, ranked, with paired tests over people."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.errors import InputError, unknown_name
from csijax.files import PathLike, write_json, write_text
from csijax.reporting import statements
from csijax.reporting.comparison_plot import comparison_page, comparison_plot
from csijax.reporting.comparison_table import comparison_records, comparison_table
from csijax.reporting.scores import SCORES
from csijax.reporting.tables import write_tables
from csijax.runs.comparable import ScoredRun, read_runs
from csijax.scoring import paired

FORMAT_VERSION = 1
MOST_RUNS = 100


def compare(
    runs: Sequence[PathLike],
    *,
    metric: str = "macro_f1",
    baseline: PathLike | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Ranks finished runs. Raises `InputError` if their data, splits or finished folds differ.

    Args:
        runs: Folders that `train`, `crossval` or `evaluate` wrote.
        metric: `macro_f1`, `macro_precision`, `macro_recall` or `accuracy`.
        baseline: The run to test each other against; it need not be repeated in `runs`. Without
            one, all pairs are tested, because the best run is known only from these scores.
        out: A folder for `comparison.html`, `.json`, `.md`, `.tex`, `.csv` and `.svg`.

    Returns:
        `runs`, best first, and `pairs`, each with the mean over people of `first` minus `second`,
        its `p` and its `p_corrected`. Scores are fractions.
    """
    if metric not in SCORES:
        raise unknown_name("metric", metric, SCORES)
    folders = [runs] if isinstance(runs, str | Path) else list(runs)
    if baseline is not None:
        folders = [baseline, *(f for f in folders if Path(f).resolve() != Path(baseline).resolve())]
    if len(folders) > MOST_RUNS:
        raise InputError(f"At most {MOST_RUNS} runs can be compared, not {len(folders)}.")
    given = read_runs(folders)
    ranked = sorted(given, key=lambda run: -run.results[metric])
    reference = ranked[0] if baseline is None else given[0]
    if baseline is None:
        pairs = [(worse, better) for better, worse in itertools.combinations(ranked, 2)]
    else:
        pairs = [(run, reference) for run in ranked if run is not reference]
    shared = reference.results
    people = len(shared["per_person"])
    comparison = {
        "format_version": FORMAT_VERSION,
        "metric": metric,
        "dataset": shared["data"]["name"],
        **{key: shared[key] for key in ("split", "unit", "chance", "data_fingerprint")},
        **{key: shared[key] for key in ("simulated", "people_on_both_sides")},
        "basis": statements.stamp(shared),
        "people": people,
        "too_few_people": shared["interval"]["too_few"],
        "reference": reference.name,
        "smallest_possible_p": min(1.0, len(pairs) * paired.smallest_p(people)),
        "runs": [_summary(run, metric) for run in ranked],
        "pairs": _tests(pairs, metric),
    }
    if out is not None:
        _write(Path(out), comparison)
    return comparison


def _by_person(run: ScoredRun, metric: str) -> dict[str, float]:
    return {name: own[metric] for name, own in sorted(run.results["per_person"].items())}


def _summary(run: ScoredRun, metric: str) -> dict[str, Any]:
    return {
        "name": run.name,
        "path": str(run.path),
        "recipe": run.results["config"]["name"],
        "score": run.results[metric],
        "interval": run.results["interval"][metric],
        "per_person": _by_person(run, metric),
    }


def _tests(pairs: Sequence[tuple[ScoredRun, ScoredRun]], metric: str) -> list[dict[str, Any]]:
    tests: list[dict[str, Any]] = []
    for first, second in pairs:
        one, other = (np.array([*_by_person(run, metric).values()]) for run in (first, second))
        names = {"first": first.name, "second": second.name}
        tests.append(names | paired.paired_difference(one - other))
    corrected = paired.holm([test["p"] for test in tests])
    return [test | {"p_corrected": p} for test, p in zip(tests, corrected, strict=True)]


def _write(folder: Path, comparison: dict[str, Any]) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    table, plot = comparison_table(comparison), comparison_plot(comparison)
    write_tables(folder / "comparison", [table], comparison_records(comparison))
    plot.save(folder / "comparison.svg")
    write_text(folder / "comparison.html", comparison_page(comparison, table, plot))
    write_json(folder / "comparison.json", comparison)
