"""A byte for each packet, from which a copy of a recording can be told without its values.

Each bit says whether one summary of the amplitudes rose since the packet before. That is mostly
noise, which no two captures share and which a copy keeps, however it was cut or scaled.
"""

import dataclasses
import functools
import hashlib
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from csijax.captures import Capture
from csijax.errors import InputError

SKETCH_FILE = "csijax-sketches.npz"
LEVEL_BIT = 0x80
SHAPE_BITS = 0x7F

_BITS_PER_VELOCITY_FRAME = 64  # Profiles have few frames, so each must say more.
_ROUNDING = 1e-5  # A smaller relative change is float32's doing.


@dataclasses.dataclass(frozen=True, eq=False)
class Sketches:
    """Several sketches in one array, `values`, where sketch i stops before `ends[i]`."""

    values: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, sketches: Iterable[np.ndarray]) -> "Sketches":
        parts = list(sketches)
        ends = np.cumsum([len(part) for part in parts], dtype=np.int64)
        return cls(np.concatenate([np.empty(0, np.uint8), *parts]), ends)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.values[self.ends[index - 1] if index else 0 : self.ends[index]]

    def take(self, positions: Sequence[int] | np.ndarray) -> "Sketches":
        return Sketches.of(self[position] for position in positions)


def sketch(capture: Capture) -> np.ndarray:
    """uint8: one for each packet after the first, or eight for each frame of a velocity profile."""
    values = np.abs(capture.csi) if np.iscomplexobj(capture.csi) else capture.csi
    values = values.reshape(len(values), -1)
    with np.errstate(all="ignore"):  # A packet with no spread has no shape, and gives zeros.
        rises = _profile_rises(values) if capture.quantity == "velocity" else _channel_rises(values)
    return np.packbits(rises)


def write_sketches(folder: Path, sketches: Sketches) -> None:
    np.savez(folder / SKETCH_FILE, values=sketches.values, ends=sketches.ends)


def read_sketches(folder: Path, count: int) -> Sketches:
    """The sketches of the `count` recordings in a dataset's folder."""
    path = folder / SKETCH_FILE
    damaged = f"{path} is missing or damaged. Copy it again, or run `csijax prepare` again."
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            sketches = Sketches(arrays["values"], arrays["ends"])
    except (FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(damaged) from error
    if len(sketches) != count:
        raise InputError(damaged)
    return sketches


def _channel_rises(amplitudes: np.ndarray) -> np.ndarray:
    """The mean amplitude, then seven cosine terms of the sorted amplitudes over their spread.

    Sorting ignores the order of antennas and columns. The mean survives rounding and the scaling
    of single columns, and the seven survive a gain or an offset for each packet.
    """
    terms = np.sort(amplitudes, axis=1) @ _cosines(amplitudes.shape[1])
    level, spread = terms[:, :1], -terms[:, 1:2]
    noise = _ROUNDING * np.abs(level)
    shape = np.where(spread > noise, terms[:, 2:] / spread, 0)
    return np.hstack([np.diff(level, axis=0) > noise[1:], np.diff(shape, axis=0) > _ROUNDING])


def _profile_rises(powers: np.ndarray) -> np.ndarray:
    changes = np.diff(powers, axis=0) @ _signs(powers.shape[1])
    return changes > _ROUNDING * np.abs(powers[1:]).sum(axis=1, keepdims=True)


@functools.cache
def _cosines(streams: int) -> np.ndarray:
    ranks = (np.arange(streams) + 0.5) / streams
    return np.cos(np.pi * np.outer(ranks, np.arange(9))).astype(np.float32)


@functools.cache
def _signs(cells: int) -> np.ndarray:
    """Arbitrary weights of ±1. Unlike NumPy's generators, a hash is the same in every version."""
    noise = hashlib.shake_128(b"csijax").digest(cells * _BITS_PER_VELOCITY_FRAME // 8)
    bits = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(cells, -1)
    return bits.astype(np.float32) * 2 - 1
