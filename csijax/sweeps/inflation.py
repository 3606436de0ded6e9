"""`inflation`: how much one recipe's score gains from a split that leaks."""

from collections.abc import Sequence
from typing import Any

from csijax.config import Config
from csijax.datasets import DatasetLike, as_dataset, selection, splits
from csijax.files import PathLike
from csijax.reporting.tables.inflation import inflation_tables
from csijax.sweeps.grid import UNITS, Column, Grid, Protocol, Row
from csijax.sweeps.sweep import sweep

SPLITS = (splits.RANDOM_EXAMPLE, splits.RANDOM_RECORDING, "subject")

_MOST_FOLDS = 5


def inflation(
    data: DatasetLike,
    workdir: PathLike,
    config: Config | PathLike = "default",
    *,
    folds: int | None = None,
    fold: int | None = None,
    seeds: Sequence[int] = (),
    select: selection.Selection | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Cross-validates one recipe under `random-example`, `random-recording` and `subject`.

    All three have the same number of folds, and so about as much training data: by default five,
    or one for each person if there are fewer. The other arguments are those of `crossval`, and the
    files, `options` and the result are those of `sweep`, with a cell for each split and unit.
    """
    data, select = as_dataset(data), select or {}
    recordings = data.recordings
    people = {recordings[index].subject for index in selection.select(recordings, select)}
    row = Row(config)
    grid = Grid(
        title=f"Macro F1 of {row.name} under each split",
        rows=[row],
        columns=[
            Column(split, f"{split}, per {unit}", unit=unit) for split in SPLITS for unit in UNITS
        ],
        protocol=Protocol(
            folds=max(2, min(len(people), _MOST_FOLDS)) if folds is None else folds, fold=fold
        ),
        seeds=seeds,
        select=select,
    )
    return sweep(data, workdir, grid, layout=inflation_tables, **options)
