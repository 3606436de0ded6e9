"""The flags and arguments that commands share to read captures and to label them."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from csijax.errors import InputError

if TYPE_CHECKING:
    from csijax.captures import Capture

_logger = logging.getLogger(__name__)

_SWITCHES = {
    "scaled": "Intel 5300: scale the CSI to units of the noise",
    "legacy": "ESP32: take the 20 MHz legacy field in place of the HT one",
}
_TEXT_OPTIONS = {
    "transmitter": "the MAC address of the sender to keep, or any (default: the commonest)",
    "antennas": "keep packets with these antenna counts, as RXxTX (default: the commonest)",
    "chip": "Nexmon: the chip, for firmware that reports an unknown id",
    "variable": "the array to take from a .mat or .npz file",
    "columns": "a table's subcarrier columns: names, positions from 0, or ranges like 1:53",
    "time_column": "the column or variable that holds the timestamps",
    "time_unit": "their unit: s, ms, us or ns",
    "values": "what a table holds, if misjudged: amplitudes, decibels, polar or pairs",
}
_INTEGER_OPTIONS = {
    "bandwidth": "keep packets of this width in MHz (default: the commonest)",
    "time_axis": "the axis of an array or table along which time runs",
    "node": "the receiving node to keep, where a file has several (default: the lowest)",
}


def define_read_flags(flags: absl_flags.FlagValues) -> None:
    """`--rate`, and a flag for each field of `ReadOptions`."""
    absl_flags.DEFINE_float(
        "rate", None, "packets per second in files that have no timestamps", flag_values=flags
    )
    for name, text in _SWITCHES.items():
        absl_flags.DEFINE_bool(name, None, text, flag_values=flags)
    for name, text in _TEXT_OPTIONS.items():
        absl_flags.DEFINE_string(name, None, text, flag_values=flags)
    for name, text in _INTEGER_OPTIONS.items():
        absl_flags.DEFINE_integer(name, None, text, flag_values=flags)


def read_options(flags: absl_flags.FlagValues) -> dict[str, Any]:
    """The keyword arguments for `csijax.read`: those that were given."""
    values = {name: flags[name].value for name in _SWITCHES | _TEXT_OPTIONS | _INTEGER_OPTIONS}
    options = {name: value for name, value in values.items() if value is not None}
    if flags.antennas is not None:
        counts = re.fullmatch(r"(\d)[x×,](\d)", flags.antennas.lower())
        if not counts:
            raise InputError(f"--antennas is {flags.antennas!r}. Write it as RXxTX, such as 3x1.")
        options["antennas"] = (int(counts[1]), int(counts[2]))
    return options


def one_path(arguments: list[str], usage: str) -> Path:
    """The only positional argument."""
    if len(arguments) != 1:
        hint = " Put quotes around a pattern, or a path with spaces." if arguments else ""
        raise InputError(f"Expected one path, but got {len(arguments)}.{hint} Usage: {usage}")
    return Path(arguments[0])


def drawable(path: Path, capture: "Capture", rate: float | None) -> "Capture":
    """`capture` with a time for each packet. Says so if that is assumed."""
    from csijax.captures.timing import ASSUMED_RATE, with_rate
    from csijax.datasets.notes import describe_assumed_rate

    capture, is_assumed = with_rate(capture, rate)
    if capture.times[-1] <= 0:
        raise InputError(f"{path} holds a single moment, so there is nothing to draw.")
    if is_assumed:
        _logger.warning(describe_assumed_rate(ASSUMED_RATE))
    return capture
