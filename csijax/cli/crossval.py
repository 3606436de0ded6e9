"""usage: csijax crossval --data DATA --workdir RUN [--config NAME|FILE] [--split KIND] [--folds K]

Leaves out each person in turn, trains on the others, and scores every recording once.
"""

from pathlib import Path

from absl import flags as absl_flags

from csijax.cli.process import tune_for_training
from csijax.cli.run_flags import define_run_flags, run_arguments


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_run_flags(flags)
    absl_flags.DEFINE_integer(
        "folds", None, "leave out this many groups of people, not each person", flag_values=flags
    )
    absl_flags.DEFINE_integer("fold", None, "run only this fold, counted from 0", flag_values=flags)
    absl_flags.DEFINE_bool(
        "calibration",
        False,
        "also score each person after calibrating on 1, 3 and 5 recordings per class",
        flag_values=flags,
    )


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = run_arguments(flags, arguments)

    from csijax.reporting.scores import describe_run
    from csijax.runs.crossval import crossval

    results = crossval(**options, folds=flags.folds, fold=flags.fold, calibration=flags.calibration)
    print(describe_run(results), f"The report is {Path(flags.workdir, 'report.html')}.", sep="\n")
