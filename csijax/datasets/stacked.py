"""Recordings that come as arrays: from the caller's memory, or stacked in one .npz file."""

import dataclasses
import logging
import numbers
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.tables.matrix import from_array
from csijax.captures.timing import check_rate, with_rate
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.names import as_name
from csijax.errors import InputError, some_of, wrong_type

_logger = logging.getLogger(__name__)

MAX_STACKED_BYTES = 16 * 2**30
_MAX_ANTENNAS = 16
_SHAPE = "an array of (recording, time, subcarrier[, rx[, tx]]), or a list of arrays or Captures"
_KEYS = {
    "signals": ("signals", "x"),
    "labels": ("labels", "label", "y"),
    "subjects": ("subjects", "subject", "people", "person", "users", "user", "groups"),
    "rate": ("rate", "fs"),
}


@dataclasses.dataclass(frozen=True)
class Arrays:
    """Each row's captures, one per receiver, and labelled files whose paths are the row numbers."""

    name: str
    recordings: Sequence[tuple[Capture, ...]]
    files: list[LabelledFile]

    def __str__(self) -> str:
        return self.name

    def capture(self, path: str) -> Capture:
        row, _, receiver = path.partition("/")
        return self.recordings[int(row)][int(receiver or 0)]


def label_arrays(
    signals: Any, labels: Any, subjects: Any, rate: float | None, metadata: Mapping[str, Any]
) -> Arrays:
    """Checks and copies the arguments of `Dataset.from_arrays`."""
    recordings = as_recordings(signals, rate)
    if reserved := {"subject", "label"} & metadata.keys():
        raise InputError(f"{min(reserved)!r} cannot be the name of metadata. Rename it.")
    columns = {"subject": "" if subjects is None else subjects, "label": labels, **metadata}
    fields = {field: _names(field, values, len(recordings)) for field, values in columns.items()}
    files = [
        LabelledFile(
            f"{row}/{receiver}" if receiver else str(row),
            {field: values[row] for field, values in fields.items()},
            group=str(row),
            receiver=str(receiver) if len(captures) > 1 else "",
        )
        for row, captures in enumerate(recordings)
        for receiver in range(len(captures))
    ]
    return Arrays("arrays", recordings, files)


def as_recordings(signals: Any, rate: float | None) -> list[tuple[Capture, ...]]:
    """Converts `signals`, as `Dataset.from_arrays` takes them, to each recording's captures."""
    if isinstance(signals, str | Mapping) or not isinstance(signals, Iterable):
        raise wrong_type("signals", signals, _SHAPE)
    if getattr(signals, "ndim", 1) in (0, 2):
        raise InputError(
            f"The signals have the shape {getattr(signals, 'shape', ())}. Give {_SHAPE}."
        )
    if rate is not None and not isinstance(rate, numbers.Real):
        raise wrong_type("rate", rate, "the packets per second as one number")
    check_rate(rate)
    return [_captures(row, signal, rate) for row, signal in enumerate(signals)]


def _names(field: str, values: Any, count: int) -> list[str]:
    column = np.asarray(values, dtype=object)
    if column.shape not in [(), (count,), (count, 1)]:
        raise InputError(
            f"There are {count:,} recordings, but the {field} values have the shape "
            f"{column.shape}. Give one for each recording, with recordings on the first axis."
        )
    return [as_name(value) for value in np.broadcast_to(column.ravel(), count)]


def _captures(row: int, signal: Any, rate: float | None) -> tuple[Capture, ...]:
    if isinstance(signal, tuple | list) and signal and isinstance(signal[0], Capture):
        return tuple(_captures(row, receiver, rate)[0] for receiver in signal)
    try:
        if isinstance(signal, Capture):
            capture = dataclasses.replace(signal, csi=signal.csi.copy(), labels=None)
        else:
            capture = from_array(signal, rate and float(rate))
    except ValueError as error:
        raise InputError(f"Recording {row}: {error}") from None
    if capture.quantity == "channel" and max(capture.csi.shape[2:]) > _MAX_ANTENNAS:
        raise InputError(
            f"Recording {row} would have {max(capture.csi.shape[2:])} antennas. Put its axes in "
            "the order (time, subcarrier, rx, tx)."
        )
    capture, is_assumed = with_rate(capture, rate and float(rate))
    if is_assumed:
        raise InputError(
            "Arrays do not say how many packets came per second. Give that with `rate=`, or last "
            "in a tuple: (signals, labels, subjects, rate)."
        )
    capture.csi.flags.writeable = False
    return (capture,)


def is_stacked(path: Path) -> bool:
    """Tells whether `path` is an .npz file with signals and labels."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = {name.lower().removesuffix(".npy") for name in archive.namelist()}
    return all(names.intersection(_KEYS[key]) for key in ("signals", "labels"))


def read_stacked(path: Path, rate: float | None = None) -> Arrays:
    """Reads a stacked .npz file. `rate` takes the place of the one in it."""
    remedy = "np.savez(FILE, signals=X, labels=y, subjects=people, rate=100)"
    try:
        if not is_stacked(path):
            raise InputError(
                f"It is neither a folder nor stacked recordings, as {remedy} writes them."
            )
        with np.load(path) as file:
            if sum(member.file_size for member in file.zip.infolist()) > MAX_STACKED_BYTES:
                raise InputError(f"It is over {MAX_STACKED_BYTES >> 30} GiB. Split it into parts.")
            arrays = dict(file)
        found: dict[str, Any] = {}
        for key, spellings in _KEYS.items():
            names = [name for wanted in spellings for name in arrays if name.lower() == wanted]
            found[key] = arrays.pop(names[0]) if names else None
        if not rate and (found["rate"] is None or found["rate"].size != 1):
            raise InputError(f"It needs the packets per second as one number, as in {remedy}.")
        shapes = [(), found["signals"].shape[:1]]
        metadata = {name: array for name, array in arrays.items() if np.shape(array) in shapes}
        if others := sorted(arrays.keys() - metadata.keys()):
            _logger.warning("Not one value per recording, so not used: %s.", some_of(others))
        found["rate"] = rate or found["rate"].item()
        labelled = label_arrays(**found, metadata=metadata)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is damaged or holds Python objects, which are unsafe to load ({error}). "
            "Save signals of one length, and text as np.asarray(labels, dtype=str)."
        ) from None
    return dataclasses.replace(labelled, name=path.stem)
