"""usage: csijax inflation --data DATA --workdir DIR [--config NAME|FILE] [--folds K] [--fold I]

Cross-validates one recipe under random-example, random-recording and subject, and shows how many
points each leaky split adds. Writes DIR/table.md, table.csv and table.tex.
"""

from absl import flags as absl_flags

from csijax.cli.config_flags import define_config_flag, read_changes
from csijax.cli.process import tune_for_training
from csijax.cli.run_flags import (
    define_data_flags,
    define_fold_flags,
    read_dataset,
    read_seeds,
    read_selection,
)
from csijax.cli.runtime_flags import define_runtime_flags, start_runtime
from csijax.cli.sweep import print_table
from csijax.errors import InputError


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_data_flags(flags)
    define_config_flag(flags)
    define_fold_flags(flags)
    define_runtime_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if not flags.data or not flags.workdir:
        raise InputError("Give the dataset with --data DATA, and a folder with --workdir DIR.")
    tune_for_training()
    runtime = start_runtime(flags)

    from csijax.config import load_config
    from csijax.sweeps.inflation import inflation

    records = inflation(
        read_dataset(flags),
        flags.workdir,
        flags.config,
        folds=flags.folds,
        fold=flags.fold,
        seeds=read_seeds(flags),
        select=read_selection(flags),
        changes=read_changes(flags, arguments, [load_config(flags.config)]),
        runtime=runtime,
    )
    print_table(flags.workdir, records)
