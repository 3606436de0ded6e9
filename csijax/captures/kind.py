"""A capture's format and shape, in words."""

import numpy as np

from csijax.captures.capture import Capture

# The other formats are tables and arrays, which do not say what recorded them.
_HARDWARE = {
    "atheros": "Atheros",
    "esp32": "ESP32",
    "feitcsi": "FeitCSI",
    "intel5300": "Intel 5300",
    "nexmon": "Nexmon",
    "picoscenes": "PicoScenes",
    "uabc": "ESP32",
}


def hardware_of(capture: Capture) -> str | None:
    """The kind of radio that recorded `capture`, if its format says."""
    return _HARDWARE.get(capture.format)


def has_separate_gains(capture: Capture) -> bool:
    """Whether the radio is known to control the gain of each antenna separately."""
    return hardware_of(capture) in ("Atheros", "Nexmon")


def describe_kind(capture: Capture) -> str:
    """The format and shape of `capture`, in words."""
    _, subcarriers, rx, tx = capture.csi.shape
    if capture.quantity == "velocity":
        return f"{capture.format}, {subcarriers} × {rx} velocities"
    values = "complex" if np.iscomplexobj(capture.csi) else "amplitudes"
    return f"{capture.format}, {rx} rx × {tx} tx, {subcarriers} subcarriers, {values}"
