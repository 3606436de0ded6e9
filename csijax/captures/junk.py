"""Leaving out the subcarriers and frames that hold no channel, judged by values and numbers alone.

Broadcom's chips (Nexmon) leave stale memory in their null bins and have no estimate at the pilots.
Since December 2021 the firmware also writes status bytes over bins 28 to 30 at 20 MHz, and 0 to 2
in wider channels. Exports to tables and arrays carry all of these along.
"""

import dataclasses

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.packets import take

_BAND = 64  # subcarriers in 20 MHz
_EMPTY_BELOW = 0.15  # of the amplitude of the packet's strongest band
_HUGE_ABOVE = 3  # times the strongest subcarrier that cannot hold junk
_STUCK_ABOVE = 0.3  # the share of packets that repeat the value before
_FEWEST_SUBCARRIERS = 48
_SAMPLED_PACKETS = 32


def _data_tones(first: int, last: int, pilots: list[int]) -> np.ndarray:
    positive = np.array([tone for tone in range(first, last + 1) if tone not in pilots])
    return np.r_[-positive[::-1], positive]


# All by the size of the FFT.
DATA_TONES = {
    64: _data_tones(1, 28, [7, 21]),
    128: _data_tones(2, 58, [11, 25, 53]),
    256: _data_tones(2, 122, [11, 39, 75, 103]),
}
STATUS_BINS = {64: slice(28, 31), 128: slice(0, 3), 256: slice(0, 3)}
# The data tones that may hold junk: one is a status bin, and legacy frames end at ±26.
_SUSPECTS = {64: (-28, -27, 27, 28), 128: (2,), 256: (2,)}
_TONE_SETS = {size: set(tones.tolist()) for size, tones in DATA_TONES.items()}


def without_junk(capture: Capture, like: Capture | None = None) -> Capture:
    """Leaves out the subcarriers that hold junk in most packets, and mends stray junk in others.

    Stray junk costs no subcarrier, so that the files of one radio all have the same shape.

    Args:
        capture: Of any format.
        like: Earlier packets of the same stream, which then decide what is left out.
    """
    like = like or capture
    if like.quantity != "channel" or len(like.subcarriers) < _FEWEST_SUBCARRIERS:
        return capture
    columns, subcarriers = _sound_columns(_sample(like), like.subcarriers)
    if lost := len(like.subcarriers) - len(columns):
        note = f"Left out {lost} subcarrier(s) that hold no channel, such as status bytes."
        capture = _with_columns(capture, columns)
        capture = dataclasses.replace(
            capture, subcarriers=subcarriers, notes=(*capture.notes, note)
        )
    return _with_strays_mended(capture)


def occupied(capture: Capture, like: Capture | None = None) -> Capture:
    """As `without_junk`, and also without dead pilots, empty bands and frames of another width.

    A Broadcom chip that listens on 40 or 80 MHz also hears narrower frames, and fills the rest
    with noise. A capture with nothing to leave out comes back as it is.
    """
    if (dead := _dead_pilots(like or capture)).any():
        capture = _with_columns(capture, np.flatnonzero(~dead))
        like = like and _with_columns(like, np.flatnonzero(~dead))
    capture = without_junk(capture, like)
    if _fft_size(capture.subcarriers) <= _BAND:
        return capture
    filled = _filled_bands(capture)
    deciding = _filled_bands(without_junk(like)) if like else filled
    patterns, counts = np.unique(deciding, axis=0, return_counts=True)
    usual = patterns[counts.argmax()]
    if usual.all() and filled.all():
        return capture
    _, bands = np.unique(capture.subcarriers // _BAND, return_inverse=True)
    return _with_columns(take(capture, (filled == usual).all(axis=1)), np.flatnonzero(usual[bands]))


def _sample(capture: Capture) -> np.ndarray:
    """(packet, column): the first antenna pair, in packets from the whole capture."""
    return capture.csi[:: max(1, len(capture.csi) // _SAMPLED_PACKETS), :, 0, 0]


def _dead_pilots(capture: Capture) -> np.ndarray:
    """Intel's AX cards leave zeros or constants at the pilots: lone columns, in pairs around 0."""
    subcarriers = capture.subcarriers
    if len(subcarriers) < _FEWEST_SUBCARRIERS or subcarriers[0] != -subcarriers[-1]:
        return np.zeros(len(subcarriers), bool)
    sample = _sample(capture)
    constant = (sample == sample[0]).all(axis=0)
    lone = np.r_[False, constant[1:-1] & ~constant[:-2] & ~constant[2:], False]
    return lone & lone[::-1] & (subcarriers != 0)


def _fft_size(subcarriers: np.ndarray) -> int:
    """The size of the FFT of which these are data tones, without pilots; 0 if there is none."""
    present = set(subcarriers.tolist() if len(subcarriers) >= _FEWEST_SUBCARRIERS else [0])
    return next((size for size, tones in _TONE_SETS.items() if present <= tones), 0)


def _is_suspect(subcarriers: np.ndarray, size: int) -> np.ndarray:
    return (subcarriers[:, None] == _SUSPECTS[size]).any(axis=1)


def _sound_columns(sample: np.ndarray, subcarriers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of a (packet, column) sample that hold a channel, and their subcarriers."""
    size, count = _fft_size(subcarriers), len(subcarriers)
    columns = np.arange(count)
    repeats = (sample[1:] == sample[:-1]).sum(axis=0) / max(1, len(sample) - 1)
    if not size and count not in DATA_TONES and repeats.max() <= _STUCK_ABOVE:
        return columns, subcarriers
    amplitudes = np.abs(sample[::3])
    levels = np.sort(amplitudes, axis=0)[len(amplitudes) // 2]
    # Weak or coarsely rounded signals repeat too, but then in many columns.
    stuck = repeats > _STUCK_ABOVE + 3 * np.sort(repeats)[3 * count // 4]
    swamping = stuck & (levels > 2 * np.sort(levels)[5 * count // 6])
    if not size:
        tones = _tones_of_export(subcarriers, levels, stuck, swamping)
        if tones is None:
            # Where the nulls are zeros, as an ESP32's are, the first two bins can be stuck.
            is_invalid = (columns < 2) & (repeats > 0.9) & (levels > 0) & (np.sum(levels == 0) > 4)
            sound = ~swamping & ~is_invalid
            return columns[sound], subcarriers[sound]
        size, columns, subcarriers = count, tones, DATA_TONES[count]
    suspect = _is_suspect(subcarriers, size)
    huge = levels > _HUGE_ABOVE * levels[columns[~suspect]].max()
    sound = ~(suspect & (stuck | huge)[columns])
    return columns[sound], subcarriers[sound]


def _tones_of_export(
    subcarriers: np.ndarray, levels: np.ndarray, stuck: np.ndarray, swamping: np.ndarray
) -> np.ndarray | None:
    """The columns with the data tones, if these are all the bins and the null ones hold junk.

    That is large or stuck values in some null bins, or faint noise in all of them.
    Columns that are only counted from 0 may ascend or be in FFT order: the junk tells which.
    """
    size = len(subcarriers)
    if size not in DATA_TONES or subcarriers[-1] - subcarriers[0] != size - 1:
        return None
    tones = DATA_TONES[size]
    strongest = np.sort(levels.reshape(-1, _BAND))[:, _BAND // 2].max()
    faint = ~stuck & (levels < _EMPTY_BELOW / 2 * strongest)
    best, most = None, (2, np.inf)
    for centre in (size // 2,) if subcarriers[0] < 0 else (size // 2, 0):
        numbers = np.abs((np.arange(size) - centre + size // 2) % size - size // 2)
        null = (numbers > tones[-1]) | (numbers < np.abs(tones).min())
        columns = (tones + centre) % size
        safe = columns[~_is_suspect(tones, size)]
        junk = (stuck & (levels > 0)) | (levels > _HUGE_ABOVE * levels[safe].max())
        is_noise = (junk | faint)[null].all() and np.count_nonzero(levels[null]) > null.sum() / 2
        # Beside empty bands the nulls fit both orders, but the carrier leaks into subcarrier 0.
        found = junk[null].sum() + 3 * is_noise, levels[centre]
        if found > most and not swamping[safe].any():
            best, most = columns, found
    return best


def _with_strays_mended(capture: Capture) -> Capture:
    """Replaces a huge value on a suspect subcarrier by that of the nearest safe one."""
    size = _fft_size(capture.subcarriers)
    if not size:
        return capture
    csi, suspect = capture.csi, _is_suspect(capture.subcarriers, size)
    suspects, safe = np.flatnonzero(suspect), np.flatnonzero(~suspect)
    # Compare with a few subcarriers first, which spares reading all of nearly every packet.
    few = np.abs(csi.swapaxes(0, 1)[np.concatenate([suspects, safe[:4]])])
    values = few[: len(suspects)].swapaxes(0, 1)
    may_be_huge = few[: len(suspects)] > _HUGE_ABOVE * few[len(suspects) :].max(axis=0)
    if not may_be_huge.any():
        return capture
    rows = np.flatnonzero(may_be_huge.any(axis=(0, 2, 3)))
    strongest = np.abs(csi[rows][:, safe]).max(axis=1, keepdims=True)
    row, which = (values[rows] > _HUGE_ABOVE * strongest).any(axis=(2, 3)).nonzero()
    if not len(row):
        return capture
    nearest = safe[np.abs(safe - suspects[:, None]).argmin(axis=1)]
    csi, estimated = csi.copy(), np.zeros(csi.shape[:2], bool)
    csi[rows[row], suspects[which]] = csi[rows[row], nearest[which]]
    estimated[rows[row], suspects[which]] = True
    if capture.estimated is not None:
        estimated |= capture.estimated
    note = f"Replaced {len(row)} junk value(s) by those of a neighbouring subcarrier."
    return dataclasses.replace(capture, csi=csi, estimated=estimated, notes=(*capture.notes, note))


def _filled_bands(capture: Capture) -> np.ndarray:
    """(packet, band): which of a wide capture's 20 MHz bands each packet fills."""
    bands = capture.subcarriers // _BAND
    amplitude = np.abs(capture.csi).mean(axis=(2, 3))
    levels = np.stack([np.median(amplitude[:, bands == band], axis=1) for band in np.unique(bands)])
    return (levels >= _EMPTY_BELOW * levels.max(axis=0)).T


def _with_columns(capture: Capture, columns: np.ndarray) -> Capture:
    return dataclasses.replace(
        capture,
        csi=capture.csi.take(columns, axis=1),
        subcarriers=capture.subcarriers[columns],
        estimated=None if capture.estimated is None else capture.estimated[:, columns],
    )
