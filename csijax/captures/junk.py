"""Leaving out the subcarriers and frames that carry no channel."""

import dataclasses

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csijax.captures.capture import Capture

_BAND = 64  # subcarriers in 20 MHz
_EMPTY_BELOW = 0.15  # of the amplitude of the packet's strongest band
_JUNK_ABOVE = 3  # times the peak amplitude of the neighbouring subcarriers
_NEIGHBOURS = 4  # on each side


def occupied(capture: Capture) -> Capture:
    """The capture without the bands, frames and subcarriers that Nexmon fills with no channel."""
    if capture.format != "nexmon":
        return capture
    is_wide = np.abs(capture.subcarriers).max() >= _BAND // 2
    return _without_junk(_usual_bands(capture) if is_wide else capture)


def _without_junk(capture: Capture) -> Capture:
    """A Raspberry Pi leaves huge numbers in the outermost subcarriers, which would swamp the rest.

    No real channel is so much stronger on one subcarrier than on its neighbours.
    """
    peaks = np.abs(capture.csi).max(axis=(0, 2, 3))
    around = sliding_window_view(np.pad(peaks, _NEIGHBOURS, mode="reflect"), 2 * _NEIGHBOURS + 1)
    sound = peaks <= _JUNK_ABOVE * np.median(around, axis=1)
    return dataclasses.replace(
        capture, csi=capture.csi[:, sound], subcarriers=capture.subcarriers[sound]
    )


def filled_bands(capture: Capture) -> np.ndarray:
    """(packet, band): which of a wide capture's 20 MHz bands each packet fills."""
    bands = capture.subcarriers // _BAND
    amplitude = np.abs(capture.csi).mean(axis=(2, 3))
    levels = np.stack([np.median(amplitude[:, bands == band], axis=1) for band in np.unique(bands)])
    return (levels >= _EMPTY_BELOW * levels.max(axis=0)).T


def _usual_bands(capture: Capture) -> Capture:
    """The capture without its empty 20 MHz bands, and without frames of another width.

    A card that listens on 40 or 80 MHz also hears narrower frames, and fills the rest with noise.
    """
    bands = capture.subcarriers // _BAND
    filled = filled_bands(capture)
    patterns, counts = np.unique(filled, axis=0, return_counts=True)
    usual = patterns[counts.argmax()]
    packets = (filled == usual).all(axis=1)
    subcarriers = usual[bands - bands.min()]
    return dataclasses.replace(
        capture,
        csi=capture.csi[packets][:, subcarriers],
        subcarriers=capture.subcarriers[subcarriers],
        timestamps=capture.times[packets],
    )
