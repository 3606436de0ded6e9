"""`sweep`: a grid of runs, and the table of their scores."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import jax

from csijax.datasets import Dataset, selection, splits
from csijax.errors import InputError, unknown_name
from csijax.files import PathLike
from csijax.reporting.sweep_table import Record, grid_tables
from csijax.reporting.tables import Table, write_tables
from csijax.runs import crossval as runs
from csijax.sweeps.cells import Cell, Job, plan_cells
from csijax.sweeps.folder import SweepFolder
from csijax.sweeps.grid import Grid, load_grid
from csijax.sweeps.scores import cell_record, is_finished
from csijax.training import hosts
from csijax.training.runtime import Runtime

_log = logging.getLogger(__name__)

Layout = Callable[[Sequence[Record], str, Sequence[str]], list[Table]]


def sweep(
    data: PathLike | None,
    workdir: PathLike,
    grid: Grid | PathLike,
    *,
    changes: Mapping[str, Any] | None = None,
    reduced: bool = False,
    only: Collection[str] = (),
    run: bool = True,
    runtime: Runtime | None = None,
    layout: Layout = grid_tables,
) -> list[dict[str, Any]]:
    """Runs the unfinished cells of a grid, and writes `workdir/table.md`, `.csv` and `.tex`.

    A cell that fails is marked in the table, and the others go on, except on several hosts.

    Args:
        data: A folder that `prepare` wrote. It may be None if nothing is run.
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
    dataset = None if data is None else Dataset(data)
    if run:
        hosts.require_accelerator(runtime.accelerator if runtime else None)
        _check_can_run(dataset, wanted, grid.select)
    folder = SweepFolder(workdir)
    folder.claim(dataset, grid.select)
    results: dict[str, dict[str, Any]] = {}
    failures: dict[str, str] = {}

    def write_table() -> list[dict[str, Any]]:
        # Another process may be running other rows into the same folder.
        for job in (job for cell in cells for job in cell.jobs):
            if not is_finished(job, results.get(job.folder)) and (found := folder.results(job)):
                results[job.folder] = found
        records = [cell_record(cell, results, failures) for cell in cells]
        notes = [*_data_note(folder.data), *grid.notes]
        if hosts.is_lead():
            write_tables(folder.path / "table", layout(records, grid.title, notes), records)
        return records

    records, previous = write_table(), None
    for number, job in enumerate(wanted if run else [], 1):
        if hosts.lead_decides(is_finished(job, results.get(job.folder)) or job.folder in failures):
            continue
        _log.info("Run %d of %d: %s", number, len(wanted), job.folder)
        if previous is not None and previous.config.model != job.config.model:
            jax.clear_caches()  # A long sweep would otherwise keep every network's programs.
        try:
            _run_job(job, data or "", folder.path / job.folder, grid.select, runtime)
        except Exception as error:
            if jax.process_count() > 1:  # The other hosts are still within this run.
                raise
            is_input = isinstance(error, InputError | OSError)
            failures[job.folder] = str(error) if is_input else repr(error)
            _log.error("  failed: %s", failures[job.folder], exc_info=not is_input)
        records, previous = write_table(), job
    return records


def _wanted_jobs(cells: Sequence[Cell], only: Collection[str]) -> list[Job]:
    labels = dict.fromkeys(cell.row.heading for cell in cells)
    for label in only:
        if label not in labels:
            raise unknown_name("row", label, labels)
    chosen = [cell for cell in cells if not only or cell.row.heading in only]
    return list({(job.folder, job.protocol): job for cell in chosen for job in cell.jobs}.values())


def _check_can_run(
    dataset: Dataset | None, jobs: Sequence[Job], select: selection.Selection
) -> None:
    """Stops now, and not hours into the sweep, if the data does not allow a split."""
    if dataset is None:
        raise InputError("Give the dataset with --data DATA, or add --norun for the table alone.")
    chosen = [dataset.recordings[index] for index in selection.select(dataset.recordings, select)]
    for (split, protocol), job in {(job.split, job.protocol): job for job in jobs}.items():
        if "," in split and set(split.split(",")) & set(splits.RANDOM_SPLITS):
            raise InputError(f"{split!r} names one split. Repeat --split for each column.")
        if protocol.command == "train":
            splits.holdout(chosen, split, job.config.seed)
            continue
        count = len(splits.cross_validation(chosen, split, protocol.folds, job.config.seed))
        if protocol.fold not in (None, *range(count)):
            raise InputError(
                f"The split {split} has folds from 0 to {count - 1}, not {protocol.fold}."
            )


def _run_job(
    job: Job, data: PathLike, path: PathLike, select: selection.Selection, runtime: Runtime | None
) -> None:
    options: dict[str, Any] = {"split": job.split, "select": select, "runtime": runtime}
    if job.protocol.command == "train":
        runs.train(data, path, job.config, **options)
    else:
        folds, fold = job.protocol.folds, job.protocol.fold
        runs.crossval(data, path, job.config, folds=folds, fold=fold, **options)


def _data_note(data: Mapping[str, Any]) -> list[str]:
    if not data:
        return []
    chosen = "".join(f"; {field}: {', '.join(values)}" for field, values in data["select"].items())
    return [
        f"Data: {data['name']}, {data['recordings']} recordings, {data['people']} people, "
        f"{data['classes']} classes{chosen}."
    ]
