"""NumPy's .npy and .npz, and MATLAB's .mat up to version 7. Nothing is ever unpickled."""

import dataclasses
import io
import math
import zipfile
from collections.abc import Mapping

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.formats import mat
from csijax.captures.options import MOST_BYTES, ReadOptions
from csijax.captures.packet_filter import Sieve
from csijax.captures.tables import columns, matrix
from csijax.errors import InputError, unknown_name

_VELOCITY = "velocity_spectrum_ro"
_VELOCITY_BINS = 20
_VELOCITY_RATE = 10.0


def parse_npy(data: bytes, options: ReadOptions) -> Capture:
    array = _load_npy(data)
    if array is None:
        raise InputError(
            "It holds objects, records or text, and csijax never unpickles. Save a numeric array."
        )
    return matrix.to_capture(array, options, "npy")


def parse_npz(data: bytes, options: ReadOptions) -> Capture:
    arrays = {name: _load_npy(content) for name, content in _unzip(data).items()}
    return _from_variables({k: v for k, v in arrays.items() if v is not None}, options, "npz")


def parse_mat(data: bytes, options: ReadOptions) -> Capture:
    return _from_variables(mat.load(data, MOST_BYTES), options, "mat")


def _load_npy(data: bytes) -> np.ndarray | None:
    """The array, or None if it is not numeric. `np.load` would allocate what a header claims."""
    stream = io.BytesIO(data)
    try:
        short_header = np.lib.format.read_magic(stream) == (1, 0)
        shape, is_fortran, dtype = (
            np.lib.format.read_array_header_1_0(stream)
            if short_header
            else np.lib.format.read_array_header_2_0(stream)
        )
        if dtype.kind not in "iufc":
            return None
        values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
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
            fits = sum(member.file_size for member in members) <= MOST_BYTES
            contents = {
                member.filename.removesuffix(".npy"): archive.open(member).read(member.file_size)
                for member in (members if fits else [])
            }
    except Exception as error:  # zipfile passes on the errors of everything that it calls
        raise InputError(f"The archive is cut or damaged ({error}). Save it again.") from error
    if not fits:
        raise InputError("The archive unpacks to more than can be read. Save fewer packets.")
    if not contents:
        raise InputError(
            "This is a zip archive or a workbook. Unpack it, or save the sheet as CSV."
        )
    return contents


def _from_variables(
    variables: Mapping[str, np.ndarray], options: ReadOptions, format: str
) -> Capture:
    name = options.variable or (_VELOCITY if _VELOCITY in variables else _only_matrix(variables))
    if name not in variables:
        raise unknown_name("variable", name, variables)
    if name == _VELOCITY:
        return _velocity_profile(variables[name], options, format)

    array, stamps = variables[name], None
    if options.time_column in variables:
        clocks = [str(options.time_column)]
        options = dataclasses.replace(options, time_column=None)
    elif options.time_column is not None and array.ndim != 2:
        raise unknown_name("time variable", str(options.time_column), variables)
    else:
        clocks = [
            n for n, v in variables.items() if columns.names_time(n) and v.size in array.shape
        ]
    if clocks and clocks[0] != name:
        stamps = f"Variable {clocks[0]!r}", variables[clocks[0]].real.ravel()
    return matrix.to_capture(array, options, format, stamps=stamps)


def _only_matrix(variables: Mapping[str, np.ndarray]) -> str:
    matrices = [name for name, array in variables.items() if array.size > max(array.shape or [1])]
    candidates = matrices or list(variables)
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise InputError(
            "It holds no array of numbers. Save the CSI as one array, not as cells or objects."
        )
    listing = ", ".join(f"{name} {variables[name].shape}" for name in candidates[:12])
    raise InputError(f"It holds several arrays: {listing}. Choose one with the option variable.")


def _velocity_profile(array: np.ndarray, options: ReadOptions, format: str) -> Capture:
    """Widar3.0's power by body velocity, stored as (x, y, time)."""
    if array.ndim != 3 or array.shape[:2] != (_VELOCITY_BINS,) * 2 or not math.prod(array.shape):
        raise InputError(
            f"The velocity profile has the shape {array.shape}, not (20, 20, frames) with two "
            "frames or more. Leave this file out."
        )
    frames = np.moveaxis(array.real, 2, 0)[..., None].astype(np.float32, order="C")
    sieve = Sieve(len(frames), options)
    sieve.keep(matrix.finite_rows(frames), "not finite")
    bins = np.arange(_VELOCITY_BINS)
    return sieve.capture(frames[sieve.kept], bins, format, quantity="velocity", rate=_VELOCITY_RATE)
