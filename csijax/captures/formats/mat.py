"""The numeric arrays of a MATLAB file of version 5 to 7.

`scipy.io.loadmat` is not used because one damaged byte can crash the interpreter inside it.
"""

import itertools
import math
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from csijax.errors import InputError

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 12: "i8", 13: "u8"}
_DTYPES |= {7: "f4", 9: "f8"}
_ENCODINGS = {2: "latin-1", 4: "utf-16-{}", 16: "utf-8", 17: "utf-16-{}"}
_STRUCT_CLASS, _TEXT_CLASS = 2, 4
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX_FLAG = 0x800
_DEEPEST_STRUCT = 4
_MOST_ELEMENTS = 10_000

_Element = tuple[int, memoryview]


def load(data: bytes, most_bytes: int) -> dict[str, np.ndarray]:
    """The arrays by name; those inside a struct as `struct.field`. Cells are skipped."""
    order = ">" if data[126:_HEADER_BYTES] == b"MI" else "<"
    variables: dict[str, np.ndarray] = {}
    try:
        for kind, body in _elements(memoryview(data)[_HEADER_BYTES:], order):
            if kind == _COMPRESSED:
                inflated = _inflate(body, order, most_bytes)
                most_bytes -= len(inflated)
                kind, body = next(_elements(memoryview(inflated), order), (0, body))
            if kind == _MATRIX:
                variables.update(_arrays(body, order, ()))
    except InputError:
        raise
    except (ValueError, struct.error, zlib.error) as error:
        raise InputError(f"The MATLAB file is cut or damaged ({error}). Copy it again.") from error
    return variables


def _inflate(body: memoryview, order: str, most_bytes: int) -> bytes:
    (size,) = struct.unpack_from(f"{order}I", zlib.decompressobj().decompress(body[:4096], 8), 4)
    if size > most_bytes:
        raise InputError("The MATLAB file unpacks to more than can be read. Save fewer packets.")
    stream = zlib.decompressobj()
    inflated = stream.decompress(body, size + 16)
    if not stream.eof:
        raise ValueError("a variable does not end where it says")
    return inflated


def _elements(data: memoryview, order: str) -> Iterator[_Element]:
    start = 0
    for _ in range(_MOST_ELEMENTS):
        if start + 8 > len(data):
            return
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:  # up to four bytes share the tag
            yield kind & 0xFFFF, data[start + 4 : start + 4 + min(kind >> 16, 4)]
            start += 8
            continue
        if start + 8 + size > len(data):
            raise ValueError("a variable runs past the end")
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + (size if kind == _COMPRESSED else (size + 7) // 8 * 8)
    raise InputError(f"It holds over {_MOST_ELEMENTS:,} variables. Save the CSI as one array.")


def _arrays(body: memoryview, order: str, path: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The array or the struct's arrays in one matrix element, which `path` names if a field."""
    elements = _elements(body, order)
    head = list(itertools.islice(elements, 3))
    if len(head) < 3:
        return {}
    (flags,) = struct.unpack_from(f"{order}I", head[0][1])
    if flags & 0xFF not in (_STRUCT_CLASS, _TEXT_CLASS, *_NUMERIC_CLASSES):
        return {}
    shape = np.frombuffer(head[1][1][:256], f"{order}u4").tolist()
    path = path or (_name(head[2][1]),)

    if flags & 0xFF == _TEXT_CLASS:
        kind, characters = next(elements, (0, body[:0]))
        encoding = _ENCODINGS.get(kind, "latin-1").format("le" if order == "<" else "be")
        text = bytes(characters).decode(encoding, "replace")
        is_whole = len(shape) == 2 and len(text) == math.prod(shape) > 0
        # A matrix of characters has a label in each row, and is stored column by column.
        rows = [text[row :: shape[0]] for row in range(shape[0])] if is_whole else []
        return {".".join(path): np.array(rows)} if rows else {}

    if flags & 0xFF in _NUMERIC_CLASSES:
        parts = [_numbers(part, order) for part in itertools.islice(elements, 2)]
        expected = [math.prod(shape)] * (2 if flags & _COMPLEX_FLAG else 1)
        if [len(part) for part in parts] != expected:
            raise ValueError(f"{path[-1]!r} does not fill its shape")
        values = parts[0] if len(parts) == 1 else parts[0] + np.complex64(1j) * parts[1]
        # MATLAB keeps the state of objects in an array without a name.
        return {".".join(path): values.reshape(shape, order="F")} if path[0] else {}

    if math.prod(shape) != 1 or len(path) > _DEEPEST_STRUCT:
        return {}
    (_, width_bytes), (_, names) = itertools.islice(elements, 2)
    (width,) = struct.unpack_from(f"{order}I", width_bytes)
    arrays = {}
    for start, (_, field) in zip(range(0, len(names), width), elements, strict=False):
        arrays.update(_arrays(field, order, (*path, _name(names[start : start + width]))))
    return arrays


def _numbers(element: _Element, order: str) -> np.ndarray:
    kind, body = element
    if kind not in _DTYPES:
        raise ValueError(f"no numbers have the type {kind}")
    return np.frombuffer(body, order + _DTYPES[kind])


def _name(field: memoryview) -> str:
    return bytes(field[:64]).partition(b"\0")[0].decode("latin-1")
