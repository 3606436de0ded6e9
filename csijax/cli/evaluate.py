"""usage: csijax evaluate RUN --data DATA [--out FOLDER]

Scores the model of RUN on another prepared dataset, and writes the same files as a run. Recordings
that the model has seen are left out, and people whom it has seen mark the score as leaky.
"""

from absl import flags as absl_flags

from csijax.cli.model_flags import define_new_data_flags, new_data_arguments
from csijax.cli.process import tune_for_training


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_new_data_flags(flags, out="a new or empty folder (default: one in RUN/evaluations)")


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = new_data_arguments(flags, arguments, "csijax evaluate RUN --data DATA")

    from csijax.runs.evaluate import evaluate

    results = evaluate(**options)
    print(results, f"The report is {results.folder}/report.html.", sep="\n")
