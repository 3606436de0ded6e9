"""usage: csijax crossval --data DATA --workdir RUN [--config NAME|FILE] [--split KIND] [--folds K]

Leaves out each person in turn, trains on the others, and scores every recording once.
"""

from pathlib import Path

from absl import flags as absl_flags

from csijax.cli.process import tune_for_training
from csijax.cli.run_flags import define_fold_flags, define_run_flags, read_seeds, run_arguments


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_run_flags(flags)
    define_fold_flags(flags)
    absl_flags.DEFINE_bool(
        "calibration",
        False,
        "also score each person after calibrating on 1, 3 and 5 recordings per class",
        flag_values=flags,
    )


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = run_arguments(flags, arguments)

    from csijax.runs.crossval import crossval

    results = crossval(
        **options, fold=flags.fold, seeds=read_seeds(flags), calibration=flags.calibration
    )
    print(results, f"The report is {Path(flags.workdir, 'report.html')}.", sep="\n")
