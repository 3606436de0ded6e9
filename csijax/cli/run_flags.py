"""The flags that `train` and `crossval` share."""

import collections
import csv
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from csijax.cli.config_flags import define_config_flag, read_config
from csijax.cli.runtime_flags import define_runtime_flags, start_runtime
from csijax.errors import InputError

if TYPE_CHECKING:
    from csijax.datasets import Dataset


def define_dataset_flag(flags: absl_flags.FlagValues) -> None:
    meaning = "a folder that `prepare` wrote, or a stacked .npz file; repeat it to join several"
    absl_flags.DEFINE_multi_string("data", [], meaning, flag_values=flags)


def read_dataset(flags: absl_flags.FlagValues) -> "Dataset":
    from csijax.datasets import Dataset

    if not flags.data:
        raise InputError("Give the dataset with --data DATA.")
    return Dataset.concat(flags.data) if flags.data[1:] else Dataset(flags.data[0])


def define_fold_flags(flags: absl_flags.FlagValues) -> None:
    """The folds and seeds of a cross-validation."""
    folds, fold = "deal the people into this many folds", "run only this fold, counted from 0"
    absl_flags.DEFINE_integer("folds", None, folds, flag_values=flags)
    absl_flags.DEFINE_integer("fold", None, fold, flag_values=flags)
    absl_flags.DEFINE_multi_string(
        "seeds", [], "train with each of these, as in 0,1,2, and give the spread", flag_values=flags
    )


def read_seeds(flags: absl_flags.FlagValues) -> list[int]:
    try:
        return [int(seed) for seeds in flags.seeds for seed in seeds.split(",") if seed.strip()]
    except ValueError as error:
        raise InputError("--seeds takes whole numbers, as in --seeds 0,1,2.") from error


def define_data_flags(flags: absl_flags.FlagValues) -> None:
    """The flags of any command that trains, but for the config and the split."""
    define_dataset_flag(flags)
    absl_flags.DEFINE_string(
        "workdir", None, "the run's folder; the same command continues there", flag_values=flags
    )
    absl_flags.DEFINE_multi_string(
        "select",
        [],
        "use only these people, classes or metadata values, as in label=walk,fall; may be repeated",
        flag_values=flags,
    )


def define_run_flags(flags: absl_flags.FlagValues) -> None:
    define_data_flags(flags)
    define_config_flag(flags)
    absl_flags.DEFINE_string(
        "split",
        "subject",
        "what training and test must not share: subject (the default), another field, several "
        "(subject,day), one tested value (part=test), time-blocks, or the leaky random-recording "
        "or random-example",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "target",
        "label",
        "the field to predict (default: label), such as subject",
        flag_values=flags,
    )
    define_runtime_flags(flags)


def read_selection(flags: absl_flags.FlagValues) -> dict[str, set[str]]:
    select: dict[str, set[str]] = collections.defaultdict(set)
    for choice in flags.select:
        field, _, values = choice.partition("=")
        if not values:
            raise InputError(f"--select is {choice!r}. Write it as FIELD=VALUE,VALUE.")
        select[field.strip()].update(value.strip() for value in next(csv.reader([values])))
    return select


def run_arguments(flags: absl_flags.FlagValues, arguments: list[str]) -> dict[str, Any]:
    """The keyword arguments for `csijax.train` or `csijax.crossval`."""
    runtime = start_runtime(flags)
    config = read_config(flags, arguments)
    if not flags.data or not flags.workdir:
        raise InputError(
            "Give the dataset with --data DATA, and the run's folder with --workdir RUN."
        )
    return {
        "data": read_dataset(flags),
        "workdir": flags.workdir,
        "config": config,
        "split": flags.split,
        "target": flags.target,
        "folds": flags.folds,
        "select": read_selection(flags),
        "runtime": runtime,
    }
