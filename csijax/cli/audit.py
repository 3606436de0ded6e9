"""usage: csijax audit --data DATA [--assignment FILE] [--workdir RUN] [--json]

Looks for leaks in a dataset, and in a split of it that any tool made. Exits 1 if there is a leak,
0 if there are at most cautions, and 2 if the input cannot be used.
"""

import json
import logging
import sys

from absl import flags as absl_flags

from csijax.cli.run_flags import define_dataset_flag, read_dataset
from csijax.errors import InputError

_log = logging.getLogger(__name__)

_TEXT_FLAGS = {
    "assignment": "a CSV of recording and split, and optionally start, end and fold",
    "workdir": "where to write audit.json; a finished run there has its split checked",
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_dataset_flag(flags)
    for name, text in _TEXT_FLAGS.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)
    absl_flags.DEFINE_bool("json", False, "print every finding in full, as JSON", flag_values=flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    from csijax.auditing.audit import audit

    try:
        if arguments or not flags.data:
            raise InputError(
                "Name the dataset with --data DATA, and a split with --assignment FILE."
            )
        result = audit(read_dataset(flags), flags.assignment, flags.workdir)
    except (InputError, OSError) as error:
        _log.error("csijax: %s", error)
        sys.exit(2)  # A script must not take a mistyped path for a leak.
    print(json.dumps(result.as_dict(), indent=2) if flags.json else result)
    if result.leaks:
        sys.exit(1)
