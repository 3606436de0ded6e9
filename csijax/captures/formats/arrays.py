"""NumPy's .npy and .npz, and MATLAB's .mat. Nothing is ever unpickled."""

import io
import math
import zipfile
from collections.abc import Mapping

import numpy as np
from numpy.lib import format as npy

from csijax.captures.capture import Capture
from csijax.captures.formats import mat, mat_hdf5
from csijax.captures.options import MOST_BYTES, ReadOptions
from csijax.captures.packet_filter import PacketFilter
from csijax.captures.tables import matrix, variables
from csijax.errors import InputError

_VELOCITY = "velocity_spectrum_ro"
_VELOCITY_BINS = 20
_VELOCITY_RATE = 10.0


def parse_npy(data: bytes, options: ReadOptions) -> Capture:
    array = _load_npy(data)
    if array is None or array.dtype.kind not in "iufc":
        raise InputError(
            "It holds objects, records or text, and csijax never unpickles. Save a numeric array."
        )
    return matrix.to_capture(matrix.Table(array, "npy"), options)


def parse_npz(data: bytes, options: ReadOptions) -> Capture:
    arrays = {name: _load_npy(content) for name, content in _unzip(data).items()}
    return _from_variables({k: v for k, v in arrays.items() if v is not None}, options, "npz")


def parse_mat(data: bytes, options: ReadOptions) -> Capture:
    load = mat_hdf5.load if data.startswith(b"MATLAB 7.3") else mat.load
    return _from_variables(load(data, MOST_BYTES), options, "mat")


def _load_npy(data: bytes) -> np.ndarray | None:
    """The array, or None for objects and records. `np.load` would allocate what a header claims."""
    stream = io.BytesIO(data)
    try:
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
        if dtype.kind not in "iufcbUSMm" or not dtype.itemsize:
            return None
        values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
        if dtype.kind in "US":  # invalid characters would only fail when the text is used
            encoding = "latin-1" if dtype.kind == "S" else "utf-32-le"
            text = values.tobytes().decode(encoding, "replace")
            length = len(text) // max(len(values), 1) or 1
            values = np.frombuffer(text.encode("utf-32-le"), f"<U{length}")
        return values.reshape(shape, order="F" if is_fortran else "C")
    except Exception as error:  # the header is Python syntax, and fails in as many ways
        raise InputError(f"The array is cut or damaged ({error}). Save it again.") from error


def _unzip(data: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.endswith(".npy")
                and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            ]
            if sum(member.file_size for member in members) > MOST_BYTES:
                raise InputError("It unpacks to more than can be read. Save fewer packets.")
            contents = {m.filename[:-4]: archive.open(m).read(m.file_size) for m in members}
    except InputError:
        raise
    except Exception as error:  # zipfile passes on the errors of everything that it calls
        raise InputError(f"The archive is cut or damaged ({error}). Save it again.") from error
    if not contents:
        raise InputError(
            "This is a zip archive or a workbook. Unpack it, or save the sheet as CSV."
        )
    return contents


def _from_variables(arrays: Mapping[str, np.ndarray], options: ReadOptions, format: str) -> Capture:
    if _VELOCITY in arrays and options.variable in (None, _VELOCITY):
        return _velocity_profile(arrays[_VELOCITY], options, format)
    return variables.parse(arrays, options, format)


def _velocity_profile(array: np.ndarray, options: ReadOptions, format: str) -> Capture:
    """Widar3.0's power by body velocity, stored as (x, y, time)."""
    is_profile = array.ndim == 3 and array.shape[:2] == (_VELOCITY_BINS,) * 2
    if not is_profile or not array.size or array.dtype.kind not in "iufc":
        raise InputError(
            f"The velocity profile has the shape {array.shape}, not (20, 20, frames) with two "
            "frames or more. Leave this file out."
        )
    frames = np.moveaxis(array.real, 2, 0)[..., None].astype(np.float32, order="C")
    packets = PacketFilter(len(frames), options)
    packets.keep(np.asarray(np.isfinite(frames).all(axis=(1, 2, 3))), "not finite")
    bins = np.arange(_VELOCITY_BINS)
    return packets.capture(
        frames[packets.kept], bins, format, quantity="velocity", rate=_VELOCITY_RATE
    )
