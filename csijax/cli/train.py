"""usage: csijax train --data DATA --workdir RUN [--config NAME|FILE] [--split KIND|none]

Trains one model on 60% of the people, follows it on 20% and scores it on the other 20%.
With --split none it is fitted on everyone, and its score comes from a cross-validation.
"""

from pathlib import Path

from absl import flags as absl_flags

from csijax.cli.process import tune_for_training
from csijax.cli.run_flags import define_run_flags, run_arguments


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_run_flags(flags)
    absl_flags.DEFINE_integer(
        "folds", None, "with --split none: the folds that give the score", flag_values=flags
    )


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = run_arguments(flags, arguments)

    from csijax.runs.crossval import train

    print(train(**options))
    folder = Path(flags.workdir)
    model = f", and the model {folder / 'model'}" if (folder / "model").exists() else ""
    print(f"The report is {folder / 'report.html'}{model}.")
