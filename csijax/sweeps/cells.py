"""From a grid to the runs that fill it, each with a folder named after its settings."""

import dataclasses
import hashlib
import re
from collections.abc import Mapping
from typing import Any

from csijax.config import Config, as_config, describe
from csijax.config.overrides import (
    differences,
    field_paths,
    unknown_field,
    with_changes,
)
from csijax.errors import InputError
from csijax.sweeps.grid import Column, Grid, Protocol, Row

MAX_RUNS = 10_000

_LONGEST_NAME = 120
_NEURAL_ONLY = (
    "precision",
    "optimizer",
    "label_smoothing",
    "epochs",
    "min_epochs",
    "min_steps",
    "max_steps",
    "batch_size",
)


@dataclasses.dataclass(frozen=True)
class SweepRun:
    """One call of `train` or `crossval`. `folder` lies below the sweep's."""

    config: Config
    split: str
    protocol: Protocol
    folder: str


@dataclasses.dataclass(frozen=True)
class Cell:
    """A row under a column: one job for each seed, or none if it only shows a published figure.

    Attributes:
        changes: The old and the new value of each field that differs from the row's config.
    """

    row: Row
    column: Column
    changes: Mapping[str, tuple[str, str]]
    protocol: Protocol
    metric: str
    jobs: tuple[SweepRun, ...]


def plan_cells(grid: Grid, changes: Mapping[str, Any], reduced: bool) -> list[Cell]:
    """Every cell, row by row. Each of `changes` is made in the rows whose config has that field."""
    if len(grid.rows) * len(grid.columns) * max(1, len(grid.seeds)) > MAX_RUNS:
        raise InputError(f"A grid may hold at most {MAX_RUNS} runs. Divide it.")
    if grid.seeds and "seed" in changes:
        raise InputError("The grid has seeds of its own. Use `seeds=`, not `config.seed=`.")
    cells: list[Cell] = []
    known: list[str] = []
    for row in grid.rows:
        original = row.own_config()
        config = with_changes(with_changes(original, row.changes), row.reduced if reduced else {})
        paths = field_paths(config)
        known += [path for path in paths if path not in known]
        if not config.is_neural:
            paths = [path for path in paths if not path.startswith(_NEURAL_ONLY)]
        config = with_changes(config, {path: new for path, new in changes.items() if path in paths})
        cells += [_cell(grid, row, column, original, config, reduced) for column in grid.columns]
    for path in changes:
        if path not in known:
            raise unknown_field(path, known)
    _check_apart(cells)
    return cells


def _cell(
    grid: Grid, row: Row, column: Column, original: Config, config: Config, reduced: bool
) -> Cell:
    changes, config = differences(original, config), as_config(config).resolved()
    settings = [f"{path}={new}" for path, (_, new) in changes.items() if path != "seed"]
    settings += [f"code={config.source[:8]}"] if config.source else []  # edited code runs anew
    protocol = run = column.protocol or grid.protocol
    if reduced and row.reduced_fold is not None and (run.command, run.fold) == ("crossval", None):
        run = dataclasses.replace(run, fold=row.reduced_fold)
    way = ["train"] if run.command == "train" else [f"folds={run.folds}"] if run.folds else []
    jobs = tuple(
        SweepRun(
            dataclasses.replace(config, seed=seed),
            column.split,
            run,
            f"{_folder_name(row.name, *settings)}/{_folder_name(column.split, *way)}/seed_{seed}",
        )
        for seed in grid.seeds or [config.seed]
        if column.split and not row.reason_not_run(column)
    )
    metric = column.metric or grid.metric
    return Cell(row, column, changes, protocol, metric, jobs)


def _folder_name(*parts: str) -> str:
    """The parts, as far as a shell and a file system take them, and a hash if that is not all."""
    wanted = "+".join(parts)
    safe = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", wanted).lstrip(".-")[:_LONGEST_NAME]
    if safe == wanted and safe:
        return safe
    return f"{safe}_{hashlib.sha256(ascii(wanted).encode()).hexdigest()[:8]}"


def _check_apart(cells: list[Cell]) -> None:
    places: set[tuple[str, str, str]] = set()
    configs: dict[str, Any] = {}
    for cell in cells:
        place = (cell.row.section, cell.row.heading, cell.column.heading)
        if place in places:
            raise InputError(
                f"Two rows are named {cell.row.heading!r}. Give each its own name or label."
            )
        places.add(place)
        for job in cell.jobs[:1]:
            if configs.setdefault(job.folder, settings := describe(job.config)) != settings:
                raise InputError(f"Two different configs are named {cell.row.name!r}. Rename one.")
