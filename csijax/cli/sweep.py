"""usage: csijax sweep --data DATA --workdir DIR (--grid NAME|FILE | --config NAME|FILE,...)

Runs every recipe under every split and seed, and writes DIR/table.md, table.csv and table.tex.
The same command continues. With --grid, --seeds, --protocol and the like replace the grid's own.
"""

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from csijax.cli.config_flags import read_changes
from csijax.cli.process import tune_for_training
from csijax.cli.run_flags import (
    define_data_flags,
    define_fold_flags,
    read_dataset,
    read_seeds,
    read_selection,
)
from csijax.cli.runtime_flags import define_runtime_flags, start_runtime
from csijax.config.overrides import with_changes
from csijax.errors import InputError

if TYPE_CHECKING:
    from csijax.grids import Grid


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_data_flags(flags)
    for name, help_text in {
        "grid": "the name or Python file of a grid, such as a paper's table",
        "protocol": "crossval (the default), or train for one 60/20/20 split",
        "metric": "macro_f1 (the default), macro_precision, macro_recall or accuracy",
    }.items():
        absl_flags.DEFINE_string(name, None, help_text, flag_values=flags)
    for name, help_text in {
        "config": "recipes' names or files; --config.FIELD=VALUE changes each that has the field",
        "method": "imaging methods to try in each recipe that makes images, as in rp,gasf",
        "split": "a column of the table (default: subject); repeat it for more",
        "only": "run only the row with this label; may be repeated",
    }.items():
        absl_flags.DEFINE_multi_string(name, [], help_text, flag_values=flags)
    absl_flags.DEFINE_bool(
        "reduced", False, "use the smaller sizes that the grid gives its rows", flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "run", True, "--norun only writes the table of what is finished", flag_values=flags
    )
    define_fold_flags(flags)
    define_runtime_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if not flags.workdir:
        raise InputError("Give the sweep's folder with --workdir DIR.")
    if bool(flags.grid) == bool(flags.config) or (flags.grid and (flags.method or flags.split)):
        raise InputError(
            "Give either --grid NAME|FILE, or --config NAME,NAME with any --method and --split."
        )
    tune_for_training()
    runtime = start_runtime(flags)

    from csijax.sweeps.sweep import sweep

    grid = _grid(flags)
    configs = [with_changes(row.own_config(), row.changes) for row in grid.rows]
    records = sweep(
        read_dataset(flags) if flags.data else None,
        flags.workdir,
        grid,
        changes=read_changes(flags, arguments, configs),
        reduced=flags.reduced,
        only=flags.only,
        run=flags.run,
        runtime=runtime,
    )
    print_table(flags.workdir, records)


def print_table(workdir: str, records: Sequence[Mapping[str, Any]]) -> None:
    """Prints the table, and exits with 1 if a cell of it failed."""
    from csijax.training import hosts

    if hosts.is_lead():
        print(Path(workdir, "table.md").read_text("utf-8"), end="")
    if any(record["status"] == "failed" for record in records):
        sys.exit("csijax: some runs failed, and the table says why. The same command retries them.")


def _grid(flags: absl_flags.FlagValues) -> "Grid":
    from csijax.grids import Column, Grid, Protocol, load_grid, rows_of

    if flags.grid:
        grid = load_grid(flags.grid)
    else:
        rows = rows_of(_items(flags.config), _items(flags.method))
        grid = Grid(rows=rows, columns=[Column(split) for split in flags.split or ["subject"]])
    if flags.protocol or (flags.folds, flags.fold) != (None, None):
        columns = []
        for column in grid.columns:
            is_kept = flags.folds is None and not flags.protocol
            folds = (column.protocol or grid.protocol).folds if is_kept else flags.folds
            protocol = Protocol(flags.protocol or "crossval", folds, flags.fold)
            columns.append(dataclasses.replace(column, protocol=protocol))
        grid = dataclasses.replace(grid, columns=columns)
    if flags.metric and flags.metric != grid.metric and any(row.published for row in grid.rows):
        raise InputError(f"The grid's published figures are {grid.metric}. Leave out --metric.")
    return dataclasses.replace(
        grid,
        metric=flags.metric or grid.metric,
        seeds=read_seeds(flags) or grid.seeds,
        select={**grid.select, **read_selection(flags)},
    )


def _items(values: Sequence[str]) -> list[str]:
    """The values of a flag that may be repeated and may hold commas, as a file's name may."""
    is_file = os.path.isfile  # Path.is_file raises on a list that is too long for a name.
    parts = ([value] if is_file(value) else value.split(",") for value in values)
    return [item.strip() for part in parts for item in part if item.strip()]
