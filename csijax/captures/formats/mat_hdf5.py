"""The numeric arrays of a MATLAB file of version 7.3, which is HDF5."""

import io
from typing import Any

import numpy as np

from csijax.errors import InputError


def load(data: bytes, most_bytes: int) -> dict[str, np.ndarray]:
    """The arrays by name; those inside a struct as `struct.field`. Cells and text are skipped."""
    import h5py

    arrays: dict[str, Any] = {}

    def collect(path: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or path.startswith("#") or not item.shape:
            return
        is_numeric = item.dtype.kind in "iufc" or item.dtype.names == ("real", "imag")
        is_plain = item.attrs.get("MATLAB_class") != b"char" and "MATLAB_empty" not in item.attrs
        # HDF5 can point into other files, which a capture has no business opening.
        if is_numeric and is_plain and not item.external and not item.is_virtual:
            arrays[path.replace("/", ".")] = item

    try:
        with h5py.File(io.BytesIO(data), "r") as file:
            file.visititems(collect)
            fits = sum(item.nbytes for item in arrays.values()) <= most_bytes
            for name, item in arrays.items() if fits else ():
                values = item[()].T  # MATLAB's axes are stored in reverse
                arrays[name] = (
                    values["real"] + 1j * values["imag"] if values.dtype.names else values
                )
    except Exception as error:  # h5py turns the library's errors into many built-in ones
        raise InputError(f"The MATLAB file is cut or damaged ({error}). Copy it again.") from error
    if not fits:
        raise InputError("The MATLAB file unpacks to more than can be read. Save fewer packets.")
    return arrays
