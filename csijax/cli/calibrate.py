"""usage: csijax calibrate RUN --data DATA --out FOLDER [--select subject=NAME]

Adapts the model of RUN to a person, from a few of their recordings of each class. FOLDER then
serves as RUN for predict, evaluate and export. RUN stays as it is.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from absl import flags as absl_flags

from csijax.cli.model_flags import define_new_data_flags, new_data_arguments, require_out
from csijax.cli.process import tune_for_training


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_new_data_flags(flags, out="a new or empty folder for the adapted model")


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = new_data_arguments(flags, arguments, "csijax calibrate RUN --data DATA --out FOLDER")
    require_out(flags)

    from csijax.runs.calibrate import calibrate

    print(*_describe(calibrate(**options), flags.out), sep="\n")


def _describe(summary: Mapping[str, Any], out: str) -> Iterator[str]:
    counts, held_out = summary["recordings"], summary["held_out"]
    whom = f" to {', '.join(summary['people'])}" if summary["people"] else ""
    yield f"{out} is adapted{whom}: {sum(counts.values())} recordings."
    if summary["added"]:
        yield f"New classes: {', '.join(summary['added'])}."
    if missing := [name for name, count in counts.items() if not count]:
        yield f"Without recordings, and so recognised as before: {', '.join(missing)}."
    if held_out:
        (low, high), (low_before, high_before) = (
            held_out["interval_after"],
            held_out["interval_before"],
        )
        yield (
            f"Expect an accuracy of {low:.0%} to {high:.0%} in the same setting, against "
            f"{low_before:.0%} to {high_before:.0%} before (95% intervals from {held_out['count']} "
            "recordings, each left out in turn)."
        )
        if low <= high_before:
            yield "That is too few to show a gain. `csijax evaluate` measures it on new ones."
    else:
        yield (
            "One recording of a class can make a good model worse. A second of each would show "
            "whether it did, and give a calibrated confidence."
        )
