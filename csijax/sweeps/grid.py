"""What a sweep runs: recipes as rows, splits as columns, and seeds within each cell."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.config import Config, as_config
from csijax.config.definitions import load_definition
from csijax.datasets.selection import Selection
from csijax.errors import InputError, unknown_name
from csijax.files import PathLike
from csijax.imaging import Imaging
from csijax.scoring.metrics import METRICS

COMMANDS = ("train", "crossval")
UNITS = ("example", "recording")


@dataclasses.dataclass(frozen=True)
class Protocol:
    """The command that runs a cell. `folds` and `fold` are those of `crossval`.

    `Protocol("train")` is one 60/20/20 split, and `Protocol(folds=4, fold=0)` one 75/25 split.
    """

    command: str = "crossval"
    folds: int | None = None
    fold: int | None = None

    def __post_init__(self) -> None:
        if self.command not in COMMANDS:
            raise unknown_name("protocol", self.command, COMMANDS)
        if self.command == "train" and (self.folds, self.fold) != (None, None):
            raise InputError("The protocol train has no folds. Use crossval with folds or fold.")


@dataclasses.dataclass(frozen=True)
class Column:
    """A split. Columns that differ only in `metric` or `unit` share their runs.

    Attributes:
        split: As in `crossval`. None makes a column of published figures alone.
        label: Its heading, by default the split.
        protocol, metric: By default the grid's.
        unit: Score each "example" or each "recording". By default as the split does: examples
            under `random-example`, and otherwise recordings.
    """

    split: str | None
    label: str = ""
    protocol: Protocol | None = None
    metric: str | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        if not (self.label or self.split):
            raise InputError("A column needs a split or a label.")
        for kind, name, known in (("metric", self.metric, METRICS), ("unit", self.unit, UNITS)):
            if name is not None and name not in known:
                raise unknown_name(kind, name, known)

    @property
    def heading(self) -> str:
        return self.label or str(self.split)


@dataclasses.dataclass(frozen=True)
class Row:
    """A recipe.

    Attributes:
        config: A config, its name or its file.
        label: Its name in the table, by default the config's.
        changes: New values of the config's fields, as in `{"imaging.method": "gasf"}`.
        published: Figures in percent, or text such as "> 87", by the heading of their column.
        reduced: Further changes for a small machine, made only when a reduced sweep is asked for.
        reduced_fold: In a reduced sweep, a cross-validation runs only this fold.
        not_run: The reason why the row is never run, or reasons by the heading of their column.
        note: Shown beside the row.
        section: Rows with one section form one table, with it as the title.
    """

    config: Config | PathLike
    label: str = ""
    _: dataclasses.KW_ONLY
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    published: Mapping[str, float | str] = dataclasses.field(default_factory=dict)
    reduced: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    reduced_fold: int | None = None
    not_run: str | Mapping[str, str] = ""
    note: str = ""
    section: str = ""

    @property
    def name(self) -> str:
        """What the config is called."""
        if isinstance(self.config, Config):
            return self.label or self.config.name
        return Path(self.config).stem

    @property
    def heading(self) -> str:
        return self.label or self.name

    def own_config(self) -> Config:
        """The config before any change."""
        return as_config(self.config)

    def reason_not_run(self, column: Column) -> str:
        if isinstance(self.not_run, str):
            return self.not_run
        return self.not_run.get(column.heading, "")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Grid:
    """Every row under every column, once for each seed.

    Attributes:
        seeds: By default each config's own.
        select: Use only recordings with these values, as in `{"label": ["walk", "fall"]}`.
        notes: Shown below the table.
    """

    rows: Sequence[Row]
    columns: Sequence[Column] = (Column("subject"),)
    title: str = ""
    protocol: Protocol = Protocol()
    metric: str = "macro_f1"
    seeds: Sequence[int] = ()
    select: Selection = dataclasses.field(default_factory=dict)
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, kind in (("rows", Row), ("columns", Column)):
            parts = getattr(self, name)
            if not parts or not all(isinstance(part, kind) for part in parts):
                raise InputError(f"A grid's {name} must be a list of csijax.grids.{kind.__name__}.")
        if self.metric not in METRICS:
            raise unknown_name("metric", self.metric, METRICS)
        headings = [column.heading for column in self.columns]
        for what, values in (("column", headings), ("seed", self.seeds)):
            if repeated := [value for value, count in Counter(values).items() if count > 1]:
                raise InputError(f"The {what} {repeated[0]!r} is given twice. Give each once.")
        for row in self.rows:
            for heading in (*row.published, *(() if isinstance(row.not_run, str) else row.not_run)):
                if heading not in headings:
                    raise unknown_name("column", heading, headings)


def load_grid(name: PathLike) -> Grid:
    """A grid that ships with csijax, by name, or the `get_grid()` of a Python file.

    A config file that it names is looked for beside it first.
    """
    grid, path = load_definition(Grid, name)

    def placed(row: Row) -> Row:
        if isinstance(row.config, Config) or not (path.parent / row.config).is_file():
            return row
        return dataclasses.replace(row, config=path.parent / row.config)

    return dataclasses.replace(grid, rows=list(map(placed, grid.rows)))


def rows_of(configs: Sequence[Config | PathLike], methods: Sequence[str] = ()) -> list[Row]:
    """Each config with each imaging method. A config that has no such method gets one row."""
    rows = []
    for row in map(Row, configs):
        if methods and isinstance(row.own_config().imaging, Imaging):
            rows += [
                Row(row.config, f"{row.name}, {method}", changes={"imaging.method": method})
                for method in methods
            ]
        else:
            rows.append(row)
    if methods and not any(row.changes for row in rows):
        raise InputError(
            "None of these configs makes images. Add one, such as imgfi, for `method=`."
        )
    return rows
