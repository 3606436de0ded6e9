"""Recognising a file by its content and handing it to its parser."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import text_formats
from csijax.captures.capture import Capture
from csijax.captures.formats import arrays, atheros, esp32, intel, nexmon, pcap
from csijax.captures.options import MOST_BYTES, ReadOptions, check_option_names
from csijax.captures.text import decode_text
from csijax.errors import InputError

_Parser = Callable[[bytes, ReadOptions], Capture]
_SIGNATURES: dict[bytes, _Parser] = {
    b"\x93NUMPY": arrays.parse_npy,
    b"PK\x03\x04": arrays.parse_npz,
    b"MATLAB 5.0 MAT": arrays.parse_mat,
    b"MATLAB 7.3 MAT": arrays.parse_mat,
    **dict.fromkeys(pcap.SIGNATURES, nexmon.parse),
}
# Most files show their kind at once; the longer look gets past damage or boot messages.
_HEAD_SIZES = (1 << 12, 1 << 18)


def read(path: str | os.PathLike[str], **options: Any) -> Capture:
    """Reads a capture of any supported format, whatever the file is called.

    Args:
        path: The file.
        **options: Fields of `ReadOptions`.

    Raises:
        InputError: The file cannot be used. The message names it and the remedy.
    """
    check_option_names(options)
    choices = ReadOptions(**options)
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MOST_BYTES:
                raise InputError(f"The file is over {MOST_BYTES >> 30} GiB. Split it into parts.")
            data = file.read(size)
        return parse(data, choices)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Give a capture file.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse(data: bytes, options: ReadOptions | None = None) -> Capture:
    """As `read`, for the bytes of a file."""
    if not data:
        raise InputError("The file is empty. Record it again, or leave it out.")
    # Damaged numbers may overflow on the way; they are left out once they have.
    with np.errstate(all="ignore"):
        return _find_parser(data)(data, options or ReadOptions())


def _find_parser(data: bytes) -> _Parser:
    for signature, parser in _SIGNATURES.items():
        if data.startswith(signature):
            return parser
    for size in _HEAD_SIZES:
        head = data[:size]
        if intel.recognises(head):
            return intel.parse
        if atheros.recognises(head):
            return atheros.parse
        text = decode_text(head)
        if "\0" not in text and _is_text(text):
            break
    if _is_text(text) or esp32.recognises(text):
        return text_formats.parse
    raise InputError(
        "The format is not recognised. csijax reads Intel 5300, Atheros, Nexmon and ESP32 "
        "captures, .npy, .npz, .mat, and tables saved as UTF-8 or UTF-16 text."
    )


def _is_text(head: str) -> bool:
    return head.count("\0") + head.count("\ufffd") <= len(head) / 20
