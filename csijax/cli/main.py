"""Finds the command, parses its flags and turns bad input into a message.

A command is a module of this package. Its docstring is its help. It has
`define_flags(flags: FlagValues)` and `run(flags: FlagValues, arguments: list[str])`.
"""

import collections
import importlib
import io
import itertools
import logging
import os
import re
import sys
from collections.abc import Sequence

from absl import flags as absl_flags
from absl import logging as absl_logging

from csijax.cli.process import collect_garbage_less
from csijax.errors import InputError, as_flags, unknown_name

_STAGES = {
    "Get data ready": {
        "demo": "simulate captures and score them, with no download",
        "inspect": "describe a capture, a folder or a prepared dataset",
        "image": "draw a capture as the image that a model would see",
        "prepare": "turn a folder of captures into a dataset",
        "audit": "look for leaks and shortcuts in a dataset or a split",
    },
    "Score recipes": {
        "crossval": "score a recipe on each person in turn",
        "compare": "put runs and other tools' predictions in one table, with paired tests",
        "inflation": "score one recipe under leaky and honest splits, side by side",
        "sweep": "run a grid of recipes and splits, such as a paper's table",
    },
    "Make and use a model": {
        "train": "train one model and score it on held-out people",
        "predict": "label new captures, or watch a live stream",
        "calibrate": "adapt a model to a new person from a few recordings",
        "evaluate": "score a trained model on another dataset",
        "export": "write a model for use without csijax",
    },
}
COMMANDS = [name for commands in _STAGES.values() for name in commands]


def main(argv: Sequence[str] | None = None) -> None:
    """Runs `csijax` with `argv`, by default the arguments of this process."""
    if argv is None:
        collect_garbage_less()
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the terminal cannot show
    try:
        _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails
        sys.exit(141)
    except (InputError, OSError, absl_flags.Error) as error:
        sys.exit(f"csijax: {as_flags(str(error))}")
    except KeyboardInterrupt:
        print("csijax: interrupted", file=sys.stderr)
        sys.exit(130)


def _dispatch(argv: list[str]) -> None:
    if not argv or argv[0] in ("-h", "--help", "help"):
        print(_overview())
        return
    name, *rest = argv
    if name == "--version":
        from importlib import metadata

        print(metadata.version("csijax"))
        return
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    command = importlib.import_module(f"csijax.cli.{name}")
    flags = absl_flags.FlagValues()
    command.define_flags(flags)
    if "-h" in rest or "--help" in rest:
        print(command.__doc__, *(f"  --{flag}: {flags[flag].help}" for flag in flags), sep="\n")
        return
    _check_repeats(flags, rest)
    # The --config.FIELD flags are known only once the command has loaded its config.
    command.run(flags, flags([name, *rest], known_only="config" in flags)[1:])


def _overview() -> str:
    lines = ["usage: csijax COMMAND [--help]"]
    for stage, commands in _STAGES.items():
        lines += ["", stage, *(f"  {name:<11}{summary}" for name, summary in commands.items())]
    return "\n".join(lines)


def _check_repeats(flags: absl_flags.FlagValues, arguments: Sequence[str]) -> None:
    """Refuses a flag that takes one value and was given several, of which absl keeps the last."""
    given = itertools.takewhile(lambda argument: argument != "--", arguments)
    names = [match[1] for argument in given if (match := re.match(r"--?([a-z][\w.]*)", argument))]
    names = [name if name in flags else name.removeprefix("no") for name in names]
    for name, count in collections.Counter(names).items():
        if count > 1 and not (name in flags and isinstance(flags[name], absl_flags.MultiFlag)):
            raise InputError(f"--{name} is given {count} times, and takes one value. Give it once.")


class _FlagFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return as_flags(super().format(record))


def _log_to_stderr() -> None:
    logger = logging.getLogger("csijax")
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(_FlagFormatter())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Orbax logs a traceback for each error that it also raises, and that we then explain.
    absl_logging.get_absl_logger().disabled = True
