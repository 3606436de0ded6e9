"""Recognising a file by its content and handing it to its parser."""

import contextlib
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.formats import (
    arrays,
    atheros,
    feitcsi,
    intel,
    json_lines,
    nexmon,
    pcap,
    picoscenes,
)
from csijax.captures.formats.esp32 import log, rows, uabc
from csijax.captures.junk import without_junk
from csijax.captures.options import MOST_BYTES, ReadOptions, check_option_names
from csijax.captures.tables import table
from csijax.captures.text import decode_text
from csijax.errors import InputError

Parser = Callable[[bytes, ReadOptions], Capture]
_SIGNATURES: dict[bytes, Parser] = {
    b"\x93NUMPY": arrays.parse_npy,
    b"PK\x03\x04": arrays.parse_npz,
    b"MATLAB 5.0 MAT": arrays.parse_mat,
    b"MATLAB 7.3 MAT": arrays.parse_mat,
    **dict.fromkeys(pcap.SIGNATURES, nexmon.parse),
}
# Runs of records with no file header. PicoScenes goes first, as it wraps the records of others.
RECORD_FORMATS = (picoscenes, intel, atheros, feitcsi)
_TCPDUMP_LINE = re.compile(r" IP \S+ > \S+: UDP|listening on \S+, link-type")
_DEFAULTS = ReadOptions()
_GZIP = b"\x1f\x8b\x08"
# Most files show their kind at once; the longer look gets past damage or boot messages.
_HEAD_SIZES = (1 << 12, 1 << 18)


def read(path: str | os.PathLike[str], **options: Any) -> Capture:
    """Reads a capture of any supported format, whatever the file is called. It may be gzipped.

    Args:
        path: The file.
        **options: Fields of `ReadOptions`.

    Raises:
        InputError: The file cannot be used. The message names it and the remedy.
    """
    check_option_names(options)
    choices = ReadOptions(**options) if options else _DEFAULTS
    try:
        with io.FileIO(path) as file:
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
    if data.startswith(_GZIP):
        data = _decompress(data)
    if not data:
        raise InputError("The file is empty. Record it again, or leave it out.")
    # Damaged numbers may overflow on the way; they are left out once they have.
    with np.errstate(all="ignore"):
        return without_junk(find_parser(data)(data, options or _DEFAULTS))


def find_parser(data: bytes) -> Parser:
    """The parser of a file or stream that begins with `data`."""
    for signature, parser in _SIGNATURES.items():
        if data.startswith(signature):
            return parser
    for size in _HEAD_SIZES:
        head = data[:size]
        for format in RECORD_FORMATS:
            if format.recognises(head):
                return format.parse
        text = decode_text(head)
        if "\0" not in text and _is_text(text):
            break
    if _is_text(text) or log.recognises(text):
        return parse_text
    raise InputError(
        "The format is not recognised. csijax reads Intel 5300, Atheros, Nexmon, ESP32, FeitCSI "
        "and PicoScenes captures, .npy, .npz, .mat, and tables saved as UTF-8 or UTF-16 text."
    )


def parse_text(data: bytes, options: ReadOptions) -> Capture:
    """Reads a text file with the parser that its first lines call for."""
    text = decode_text(data)
    head = text[: _HEAD_SIZES[-1]]
    if json_lines.recognises(head):
        return json_lines.parse(text, options)
    # The readers of logs know their tools' columns. With any others, a log is read as a table.
    for format in (log, uabc) if options.label_column is None else ():
        if format.recognises(head):
            with contextlib.suppress(rows.OtherColumnsError):
                return format.parse(text, options)
    if _TCPDUMP_LINE.search(head, endpos=_HEAD_SIZES[0]):
        raise InputError(
            "This is what tcpdump prints, which holds no CSI. Capture again with `-w FILE`."
        )
    return table.parse(text, options)


def _decompress(data: bytes) -> bytes:
    """The contents of a gzip file, as far as they go: a stopped recorder leaves it unfinished."""
    contents = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while chunk := file.read1(1 << 20):
                if contents.tell() + len(chunk) > MOST_BYTES:
                    raise InputError(
                        f"The file unpacks to over {MOST_BYTES >> 30} GiB. Split it into parts."
                    )
                contents.write(chunk)
    except EOFError:
        pass
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"The gzip file is damaged ({error}). Copy it again.") from None
    return contents.getvalue()


def _is_text(head: str) -> bool:
    return head.count("\0") + head.count("\ufffd") <= len(head) / 20
