"""The flags of the commands that use a trained model."""

from typing import Any

from absl import flags as absl_flags

from csijax.cli.capture_flags import one_path
from csijax.cli.run_flags import define_dataset_flag, read_dataset, read_selection
from csijax.errors import InputError


def define_model_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_integer(
        "fold", None, "use the model of this fold of a cross-validation", flag_values=flags
    )
    absl_flags.DEFINE_string(
        "config", None, "the run's config file, if it has parts of your own", flag_values=flags
    )


def define_hardware_flag(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_bool(
        "other_hardware",
        False,
        "try captures from hardware that the model was not trained on",
        flag_values=flags,
    )


def model_options(flags: absl_flags.FlagValues, arguments: list[str]) -> dict[str, Any]:
    """The keyword arguments that say which model. Refuses flags among the `arguments`."""
    # A command with --config is handed the flags that it does not know, as overrides may be.
    flags(["csijax", *(argument for argument in arguments if argument.startswith("--"))])
    names = ("fold", "config", "other_hardware")
    return {name: flags[name].value for name in names if name in flags}


def define_new_data_flags(flags: absl_flags.FlagValues, out: str) -> None:
    """The flags of a command that gives a model a prepared dataset. `out` is the help of --out."""
    define_dataset_flag(flags)
    absl_flags.DEFINE_string("out", None, out, flag_values=flags)
    absl_flags.DEFINE_multi_string(
        "select", [], "use only these recordings, as in subject=anna", flag_values=flags
    )
    define_model_flags(flags)
    define_hardware_flag(flags)


def new_data_arguments(
    flags: absl_flags.FlagValues, arguments: list[str], usage: str
) -> dict[str, Any]:
    """The keyword arguments for `csijax.evaluate` or `csijax.calibrate`."""
    options, run = model_options(flags, arguments), one_path(arguments, usage)
    select = read_selection(flags)
    return {
        "run": run,
        "data": read_dataset(flags),
        "out": flags.out or None,
        "select": select,
        **options,
    }


def require_out(flags: absl_flags.FlagValues) -> None:
    if not flags.out:
        raise InputError("Name a new or empty folder for the result with --out FOLDER.")
