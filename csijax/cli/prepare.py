"""usage: csijax prepare SOURCE --out DATA [--dataset NAME | --pattern PATTERN | --manifest FILE]

Stores the captures below SOURCE as a dataset with one set of shards per person, and lists the
files that it could not use. SOURCE may also be an .npz file of stacked signals and labels.
"""

from typing import Any

from absl import flags as absl_flags

from csijax.cli.capture_flags import define_read_flags, one_path, read_options
from csijax.errors import InputError

_LABELS = {
    "dataset": "a known layout: ",
    "pattern": "the files' paths with fields, such as '{subject}/{label}_*.csv'",
    "manifest": "a CSV of path, label and optionally subject, start, end, recording, receiver",
    "label_file": "the file beside each capture with a label for each packet, like '*_labels.txt'",
    "label_column": "the column or variable of each capture that has a label for each packet",
}
_SWITCHES = {
    "numbered_classes": "accept dozens of distinct numbers as the names of classes",
    "trim": "cut each recording to its strongest movement",
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "out", None, "a new or empty folder, or a dataset to replace", flag_values=flags
    )
    define_source_flags(flags)


def define_source_flags(flags: absl_flags.FlagValues) -> None:
    """The flags that say how to label, cut and read captures. `inspect` has them too."""
    from csijax.datasets.layouts import layout_names

    for name, text in _LABELS.items():
        choices = ", ".join(layout_names()) if name == "dataset" else ""
        absl_flags.DEFINE_string(name, None, text + choices, flag_values=flags)
    absl_flags.DEFINE_float(
        "window", None, "cut captures into recordings of this many seconds", flag_values=flags
    )
    for name, text in _SWITCHES.items():
        absl_flags.DEFINE_bool(name, False, text, flag_values=flags)
    define_read_flags(flags)


def source_arguments(flags: absl_flags.FlagValues) -> tuple[dict[str, Any], dict[str, Any]]:
    """Collects the named arguments of `csijax.prepare`, and its options for `csijax.read`."""
    named = {name: flags[name].value for name in [*_LABELS, *_SWITCHES, "window", "rate"]}
    options = read_options(flags)
    if (column := named.pop("label_column")) is not None:
        options["label_column"] = column
    return named, options


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    from csijax.datasets import prepare
    from csijax.reporting.descriptions import describe_dataset, people_by_class

    source = one_path(arguments, "csijax prepare SOURCE --out DATA --pattern PATTERN")
    if not flags.out:
        raise InputError("Say where the dataset goes with --out DATA.")
    named, options = source_arguments(flags)
    dataset = prepare(source, flags.out, **named, **options)
    print(describe_dataset(dataset.index), people_by_class(dataset.recordings), sep="\n\n")
