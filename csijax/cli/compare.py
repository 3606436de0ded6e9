"""usage: csijax compare RUN RUN|FILE.csv... [--baseline RUN] [--metric NAME] [--out FOLDER]

Ranks runs that share their data and folds, and tests their differences person by person.
A CSV with the columns recording and predicted is scored on the recordings of the runs.
"""

import logging

from absl import flags as absl_flags

_log = logging.getLogger(__name__)


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "baseline", None, "test each run against this one, not all pairs", flag_values=flags
    )
    absl_flags.DEFINE_string(
        "metric", "macro_f1", "or macro_precision, macro_recall, accuracy", flag_values=flags
    )
    absl_flags.DEFINE_string(
        "out", None, "a folder for a page, the plot, and the table as files", flag_values=flags
    )


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    from csijax.comparing.compare import compare
    from csijax.reporting.tables.comparison import describe_comparison

    comparison = compare(arguments, metric=flags.metric, baseline=flags.baseline, out=flags.out)
    print(describe_comparison(comparison))
    if flags.out is None:
        _log.info("Add --out FOLDER for the plot, and the table as Markdown, LaTeX and CSV.")
    else:
        _log.info("Wrote comparison.html, and its plot and table as files, in %s", flags.out)
