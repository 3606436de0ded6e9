"""The choices that a file can leave open."""

import dataclasses
import re
from collections.abc import Collection, Sequence

from csijax.errors import InputError, unknown_name

MOST_BYTES = 2**30  # of a file, and of its contents once unpacked
SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86400.0}
_VALUES = ("amplitudes", "decibels", "polar", "pairs")


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A format ignores the options that do not concern it.

    Attributes:
        scaled: Intel 5300: return CSI in units of the noise, as the CSI Tool's `get_scaled_csi`.
        transmitter: The sender's MAC address, or "any" to keep all. Default: the commonest.
        antennas: The (rx, tx) counts of the packets to keep. Default: the commonest.
        bandwidth: The width in MHz of the packets to keep. Default: the commonest.
        chip: Nexmon: the chip, for firmware that reports an unknown id.
        legacy: ESP32: take the 20 MHz legacy field, which every packet has, in place of the HT one.
        variable: The array to take from a .mat or .npz file that holds several.
        time_axis: The axis of an array or table along which time runs.
        columns: The subcarrier columns of a table, as names, positions from 0 or ranges that
            leave out their end: `"1:53"`, `"a,b,4:"`, `["a", 3]`.
        time_column: The column (or the .mat or .npz variable) that holds the timestamps.
        time_unit: Their unit: "s", "ms", "us", "ns" or "days".
        label_column: The column (or the .mat or .npz variable) with a label for each packet.
        values: What a table or array holds, where that is misjudged: "amplitudes" (linear),
            "decibels", "polar" (amplitudes, then as many phases) or "pairs" (raw parts).
        node: The receiving node to keep, where a column names several. Default: the lowest.
    """

    scaled: bool = False
    transmitter: str | None = None
    antennas: tuple[int, int] | None = None
    bandwidth: int | None = None
    chip: str | None = None
    legacy: bool = False
    variable: str | None = None
    time_axis: int | None = None
    columns: str | Sequence[str | int] | None = None
    time_column: str | int | None = None
    time_unit: str | None = None
    label_column: str | int | None = None
    values: str | None = None
    node: int | None = None

    def __post_init__(self) -> None:
        if self.time_unit is not None and self.time_unit not in SECONDS_PER_UNIT:
            raise unknown_name("time unit", self.time_unit, SECONDS_PER_UNIT)
        if self.values is not None and self.values not in _VALUES:
            raise unknown_name("kind of values", self.values, _VALUES)
        if not re.fullmatch(r"any|([0-9a-fA-F]{2}[:-]?){6}", self.transmitter or "any"):
            raise InputError(
                f"The transmitter {self.transmitter!r} is not a MAC address like 94:d9:b3:80:8c:81."
            )
        if self.antennas is not None and len(self.antennas) != 2:
            raise InputError(f"Give `antennas=` as (rx, tx), not {self.antennas!r}.")


@dataclasses.dataclass(frozen=True)
class StreamOptions(ReadOptions):
    """How to read one stretch of a stream.

    Timestamps are left as recorded, as the stream mends them across its stretches.

    Attributes:
        chosen: The transmitter, bandwidth and so on that earlier stretches kept. Reading fills it.
    """

    chosen: dict[str, int] = dataclasses.field(default_factory=dict)


def check_option_names(names: Collection[str]) -> None:
    """Refuses a name that is no field of `ReadOptions`."""
    known = [field.name for field in dataclasses.fields(ReadOptions)] if names else []
    for name in names:
        if name not in known:
            raise unknown_name("read option", name, known)
