"""What every reader returns."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Capture:
    """The packets of one transmitter as one receiver recorded them.

    Attributes:
        csi: (time, subcarrier, rx, tx), always finite. complex64, or float32 when the file holds
            amplitudes. A velocity profile is (time, x velocity, y velocity, 1).
        subcarriers: Signed subcarrier indices, ascending.
        timestamps: float64 seconds on the recorder's clock, never decreasing, or None.
        format: The kind of file, such as "intel5300".
        quantity: What `csi` measures: the channel, or power by body velocity.
        rate: Packets per second, where it is known although there are no timestamps.
        dropped: How many packets were left out, by reason.
        notes: What the reader repaired or inferred, a sentence each, for showing to the user.
        estimated: (time, subcarrier), true where the file had lost a value and `csi` holds an
            estimate. None when every value is as recorded.
        transmitter: The sender's MAC address, where the format records it.
        labels: One string for each packet, from the column or variable that `label_column` names.
    """

    csi: np.ndarray
    subcarriers: np.ndarray
    timestamps: np.ndarray | None
    format: str
    quantity: Literal["channel", "velocity"] = "channel"
    rate: float | None = None
    dropped: Mapping[str, int] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()
    estimated: np.ndarray | None = None
    transmitter: str | None = None
    labels: np.ndarray | None = None

    @property
    def times(self) -> np.ndarray:
        """Seconds from the first packet. Needs `timestamps` or `rate`."""
        if self.timestamps is not None:
            return self.timestamps - self.timestamps[0]
        if self.rate is None:
            raise ValueError("This capture has neither timestamps nor a rate.")
        return np.arange(len(self.csi)) / self.rate
