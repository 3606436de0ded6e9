"""`sweep`: a grid of runs, and the table of their scores."""

import collections
import contextlib
import dataclasses
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from csijax.config import describe
from csijax.datasets import Dataset, DatasetLike, as_dataset
from csijax.datasets.selection import normalize
from csijax.errors import InputError, unknown_name
from csijax.files import PathLike
from csijax.reporting.tables import Table, write_tables
from csijax.reporting.tables.sweep import Record, grid_tables
from csijax.runs.experiment import NO_SPLIT, Experiment
from csijax.runs.run import Run
from csijax.scoring.summary import Summary
from csijax.sweeps.cells import Cell, SweepRun, plan_cells
from csijax.sweeps.folder import SweepFolder
from csijax.sweeps.grid import Grid, load_grid
from csijax.sweeps.scores import cell_record, is_finished
from csijax.training import hosts
from csijax.training.fit import Fit
from csijax.training.runtime import Runtime
from csijax.training.scheduler import train_all

_log = logging.getLogger(__name__)

TableMaker = Callable[[Sequence[Record], str, Sequence[str]], list[Table]]


def sweep(
    data: DatasetLike | None,
    workdir: PathLike,
    grid: Grid | PathLike,
    *,
    changes: Mapping[str, Any] | None = None,
    reduced: bool = False,
    only: Collection[str] = (),
    run: bool = True,
    runtime: Runtime | None = None,
    layout: TableMaker = grid_tables,
) -> list[dict[str, Any]]:
    """Runs the unfinished cells of a grid, and writes `workdir/table.md`, `.csv` and `.tex`.

    A cell that fails is marked in the table, and the others go on, except on several hosts.

    Args:
        data: As for `crossval`. It may be None if nothing is run.
        workdir: The sweep's folder. The same call continues there.
        grid: A grid, its name or its file.
        changes: New values of config fields, as in `{"imaging.size": 64}`, for every row whose
            config has the field.
        reduced: Run each row at the reduced size that the grid gives it.
        only: Run only the rows with these labels. The table still shows all that are finished.
        run: False writes the table of what is finished, and trains nothing.
        runtime: Devices, memory and checkpoints.
        layout: Makes the tables from the records, the title and the notes.

    Returns:
        The lines of table.csv, one for each cell. Its "status" is "failed" if a run of it did.
    """
    grid = grid if isinstance(grid, Grid) else load_grid(grid)
    cells = plan_cells(grid, changes or {}, reduced)
    wanted = _wanted_jobs(cells, only)
    dataset, runtime = None if data is None else as_dataset(data), runtime or Runtime()
    if run:
        hosts.require_accelerator(runtime.accelerator)
        # Stops now, and not hours into the sweep, if the data does not allow a split.
        for job in {(job.split, job.protocol): job for job in wanted}.values():
            _experiment(job, dataset, grid)
    folder = SweepFolder(workdir)
    folder.claim(dataset, grid.select)
    results: dict[str, Summary] = {}
    failures: dict[str, str] = {}

    def write_table() -> list[dict[str, Any]]:
        # Another process may be running other rows into the same folder.
        for job in (job for cell in cells for job in cell.jobs):
            if not is_finished(job, results.get(job.folder)) and (found := folder.summary(job)):
                results[job.folder] = found
        records = [cell_record(cell, results, failures) for cell in cells]
        notes = [*_data_note(folder.data), *grid.notes]
        if hosts.is_lead():
            write_tables(folder.path / "table", layout(records, grid.title, notes), records)
        return records

    def fail(name: str, error: Exception) -> None:
        if jax.process_count() > 1:  # The other hosts are still within this run.
            raise error
        if name not in failures:
            is_input = isinstance(error, InputError | OSError)
            failures[name] = str(error) if is_input else repr(error)
            _log.error("%s failed: %s", name, failures[name], exc_info=None if is_input else error)

    records, previous = write_table(), None
    for jobs in _by_recipe(wanted if run else []):
        due = {
            job.folder: _experiment(job, dataset, grid)
            for job in jobs
            if not hosts.lead_decides(
                is_finished(job, results.get(job.folder)) or job.folder in failures
            )
        }
        if due:
            if previous not in (None, jobs[0].config.model):
                jax.clear_caches()  # A long sweep would otherwise keep every network's programs.
            _run_together(due, folder.path, runtime, fail)
            records, previous = write_table(), jobs[0].config.model
    return records


def _wanted_jobs(cells: Sequence[Cell], only: Collection[str]) -> list[SweepRun]:
    labels = dict.fromkeys(cell.row.heading for cell in cells)
    for label in only:
        if label not in labels:
            raise unknown_name("row", label, labels)
    chosen = [cell for cell in cells if not only or cell.row.heading in only]
    return list({(job.folder, job.protocol): job for cell in chosen for job in cell.jobs}.values())


def _by_recipe(jobs: Sequence[SweepRun]) -> list[list[SweepRun]]:
    """Groups the jobs that differ only in split and seed, and so share their examples."""
    groups = collections.defaultdict(list)
    for job in jobs:
        settings = describe(dataclasses.replace(job.config, seed=0))
        groups[repr(settings), job.protocol.fold].append(job)
    return list(groups.values())


def _experiment(job: SweepRun, dataset: Dataset | None, grid: Grid) -> Experiment:
    if dataset is None:
        raise InputError("Give the dataset with `data=`. Only the table alone can do without.")
    return Experiment(
        dataset=dataset,
        config=job.config,
        split=job.split,
        is_holdout=job.protocol.command == "train" and job.split != NO_SPLIT,
        folds=job.protocol.folds,
        fold=job.protocol.fold,
        select=normalize(grid.select),
    )


def _run_together(
    experiments: Mapping[str, Experiment],
    root: Path,
    runtime: Runtime,
    fail: Callable[[str, Exception], None],
) -> None:
    """Gives the scheduler all the fits of these runs, which are named by their folders."""
    runs: dict[str, Run] = {}
    with contextlib.ExitStack() as stack:
        for name, experiment in experiments.items():
            _log.info("Run %s", name)
            examples = next((run.examples for run in runs.values()), None)
            try:
                runs[name] = stack.enter_context(experiment.opened(root / name, runtime, examples))
            except Exception as error:
                fail(name, error)
        names = {fit: name for name, run in runs.items() for fit in experiments[name].fits(run)}
        errors: dict[str, Exception] = {}

        def note(fit: Fit, error: Exception) -> None:
            fail(names[fit], errors.setdefault(names[fit], error))

        train_all(list(names), runtime, note)
        for name in (name for name in runs if name not in errors):
            try:
                experiments[name].results(runs[name])
            except Exception as error:
                fail(name, error)


def _data_note(data: Mapping[str, Any]) -> list[str]:
    if not data:
        return []
    chosen = "".join(f"; {field}: {', '.join(values)}" for field, values in data["select"].items())
    return [
        f"Data: {data['name']}, {data['recordings']} recordings, {data['people']} people, "
        f"{data['classes']} classes{chosen}."
    ]
