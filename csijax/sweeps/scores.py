"""A cell's runs as one record: a line of table.csv."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from csijax.scoring.metrics import Scores
from csijax.scoring.summary import Summary
from csijax.sweeps.cells import Cell, SweepRun
from csijax.sweeps.grid import Protocol


def is_finished(job: SweepRun, results: Summary | None) -> bool:
    if results is None:
        return False
    done = {fold.fold for fold in results.folds}
    if job.protocol.fold is None:
        return len(done) == results.planned_folds
    return job.protocol.fold in done


def cell_record(
    cell: Cell, results: Mapping[str, Summary], failures: Mapping[str, str]
) -> dict[str, Any]:
    """`results` and `failures` are by folder. Scores are in percent."""
    runs = [results[job.folder] for job in cell.jobs if job.folder in results]
    # A run that was refused because another process had it may have been finished since.
    open_jobs = [job for job in cell.jobs if not is_finished(job, results.get(job.folder))]
    errors = [failures[job.folder] for job in open_jobs if job.folder in failures]
    if cell.column.split is None:
        status = "published"
    elif errors:
        status = "failed"
    elif not runs:
        status = "not run"
    else:
        status = "unfinished" if open_jobs else "done"
    return {
        "section": cell.row.section,
        "row": cell.row.heading,
        "column": cell.column.heading,
        "config": cell.row.name,
        "split": cell.column.split,
        "protocol": _in_words(cell.protocol) if cell.column.split else None,
        "metric": cell.metric,
        "status": status,
        "published": cell.row.published.get(cell.column.heading),
        **(_measured(cell, runs) if runs else dict.fromkeys(_MEASURED)),
        "changes": ", ".join(f"{path} {old} → {new}" for path, (old, new) in cell.changes.items()),
        "remarks": "; ".join(_shortfalls(cell, runs)),
        "reason": errors[0] if errors else cell.row.reason_not_run(cell.column),
        "note": cell.row.note,
        "folders": " ".join(job.folder for job in cell.jobs if job.folder in results),
    }


_MEASURED = (
    *("score", "spread", "spread_over", "unit", "count", "chance", "seeds", "folds"),
    *("ms_per_step", "device", "people_on_both_sides", "left_out", "simulated", "leaky"),
)


def _measured(cell: Cell, runs: Sequence[Summary]) -> dict[str, Any]:
    first = runs[0]
    unit = cell.column.unit or first.unit

    def in_unit(run: Summary) -> Scores:
        return run.per_example if unit == "example" else run.per_recording

    scores = [100 * in_unit(run).metric(cell.metric) for run in runs]
    varied, over = scores, "seeds"
    # A fold's scores are in the run's own unit.
    if len(runs) == 1 and in_unit(first).count == first.count:
        varied, over = [100 * fold.metric(cell.metric) for fold in first.folds], "folds"
    speeds = [ms for run in runs if run.throughput and (ms := run.throughput.ms_per_step)]
    return {
        "score": round(statistics.fmean(scores), 4),
        "spread": round(statistics.stdev(varied), 4) if len(varied) > 1 else None,
        "spread_over": over if len(varied) > 1 else None,
        "unit": unit,
        "count": in_unit(first).count,
        "chance": round(100 * first.chance, 4),
        "seeds": len(runs),
        "folds": min(len(run.folds) for run in runs),
        "ms_per_step": round(statistics.median(speeds), 3) if speeds else None,
        "device": ", ".join(sorted({device for run in runs for device in run.devices})),
        "people_on_both_sides": max(len(run.people_on_both_sides) for run in runs),
        "left_out": max(len(run.left_out) for run in runs),
        "simulated": first.simulated,
        "leaky": first.leaky,
    }


def _shortfalls(cell: Cell, runs: Sequence[Summary]) -> list[str]:
    """Where the runs are not those that the column promises."""
    if not runs:
        return []
    found = [f"{len(runs)} of {len(cell.jobs)} seeds"] if len(runs) < len(cell.jobs) else []
    planned = runs[0].planned_folds
    promised = list(range(planned)) if cell.protocol.fold is None else [cell.protocol.fold]
    done = ([fold.fold for fold in run.folds] for run in runs)
    if other := [folds for folds in done if folds != promised]:
        fewest = min(other, key=len)
        found.append(
            f"only fold {fewest[0] + 1} of {planned}"
            if len(fewest) == 1
            else f"{len(fewest)} of {planned} folds"
        )
    return found


def _in_words(protocol: Protocol) -> str:
    if protocol.command == "train":
        return "one 60/20/20 split"
    whole = f"{protocol.folds}-fold cross-validation" if protocol.folds else "cross-validation"
    return whole if protocol.fold is None else f"fold {protocol.fold + 1} of {whole}"
