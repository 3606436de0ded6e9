"""Reading a capture while it is being written, in constant memory.

The readers of files find every whole record in any stretch of bytes. So they are run on a window
that slides over the stream, and the packets that an earlier window gave are passed over.
"""

import codecs
import dataclasses
import io
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.formats import nexmon, pcap
from csijax.captures.formats.esp32 import log, uabc
from csijax.captures.junk import without_junk
from csijax.captures.options import StreamOptions, check_option_names
from csijax.captures.packets import join, stamps, take
from csijax.captures.reader import RECORD_FORMATS, find_parser, parse_text
from csijax.captures.text import decode_text
from csijax.errors import InputError

_log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 18
_TRICKLE_BYTES, _TRICKLE_PAUSE = 1 << 12, 0.05
_BINARY_OVERLAP, _TEXT_OVERLAP = 1 << 16, 1 << 14  # bytes: two of the largest frames or rows
_FIRST_PACKETS = 32  # decide which transmitter and layout are the commonest
_PATIENCE_BYTES = 1 << 20  # without a usable packet

# The bytes, whether the stream ends with them, and the options.
_Parser = Callable[[bytes, bool, StreamOptions], Capture]


def chunks_of(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """The bytes of a pipe, port or file as soon as they arrive."""
    while chunk := stream.read1(_CHUNK_BYTES):
        yield chunk
        if len(chunk) < _TRICKLE_BYTES:
            time.sleep(_TRICKLE_PAUSE)  # a few packets cost no more to read than one


def read_stream(chunks: Iterable[bytes], **options: Any) -> Iterator[Capture]:
    """The packets of a recorder's own output (not of a table or an array), a few at a time.

    All parts have one layout and one clock, which never runs backwards. Damaged records and junk
    are left out, as `read` leaves them out.

    Args:
        chunks: The stream's bytes, cut anywhere.
        **options: Fields of `ReadOptions`. The first packets settle what they leave open.

    Raises:
        InputError: The stream does not begin with usable packets.
    """
    check_option_names(options)
    window = _Window(StreamOptions(**options))
    running = clock.RunningClock(clock.COUNTER_PERIOD)
    waiting: list[Capture] = []
    unused, is_started = 0, False
    for chunk, is_last in _with_end(chunks):
        new = window.push(chunk, is_last)
        if new and len(new.csi):
            waiting.append(new)
        seconds = running.push(stamps(new) if new else np.zeros(0), is_last)
        believed = np.flatnonzero(~np.isnan(seconds))
        if len(seconds):
            packets = join(waiting)
            waiting = [take(packets, slice(len(seconds), None))]
            if len(believed):
                yield dataclasses.replace(take(packets, believed), timestamps=seconds[believed])
                unused, is_started = -len(chunk), True
        unused += len(chunk)
        if not is_started and (is_last or unused > _PATIENCE_BYTES):
            raise InputError(window.trouble)
        if unused - len(chunk) <= _PATIENCE_BYTES < unused:
            _log.warning("The last megabyte held no usable packet. %s", window.trouble)


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    for chunk in chunks:
        for start in range(0, len(chunk), _CHUNK_BYTES):
            yield chunk[start : start + _CHUNK_BYTES], False
    yield b"", True


class _Window:
    """The stream's header and its latest bytes.

    Attributes:
        trouble: Why the latest bytes may have given no packet.
    """

    def __init__(self, options: StreamOptions) -> None:
        self.trouble = ""
        self._options = options
        self._parser: _Parser | None = None
        self._first: Capture | None = None  # decides which subcarriers are junk
        self._header = self._bytes = b""
        self._overlap = 0
        self._seen = np.zeros(0, complex)

    def push(self, chunk: bytes, is_last: bool) -> Capture | None:
        """The packets that `chunk` completes, with their timestamps as recorded."""
        self._bytes += chunk
        try:
            with np.errstate(all="ignore"):
                if self._parser:
                    capture = self._parser(self._header + self._bytes, is_last, self._options)
                else:
                    capture = self._begin(is_last)
            self.trouble = "Its timestamps do not advance. Check the recorder's clock."
        except InputError as error:
            capture, self.trouble = None, str(error)
        if self._parser:
            # An even number of bytes goes, for the sake of UTF-16.
            self._bytes = self._bytes[max(0, len(self._bytes) - self._overlap) // 2 * 2 :]
        return capture and without_junk(self._unseen(capture), like=self._first)

    def _begin(self, is_last: bool) -> Capture:
        parser, header, self._overlap = _recognise(self._bytes)
        options = dataclasses.replace(self._options, chosen={})
        capture = parser(self._bytes, is_last, options)
        if len(capture.csi) < _FIRST_PACKETS and not is_last:
            raise InputError(f"Only {len(capture.csi)} packet(s) are usable. Check the recorder.")
        self._parser, self._options, self._first = parser, options, capture
        self._header, self._bytes = self._bytes[:header], self._bytes[header:]
        return capture

    def _unseen(self, capture: Capture) -> Capture:
        keys = stamps(capture) + 1j * capture.csi[:, 0, 0, 0].real
        again = self._seen[np.isin(self._seen, keys)]
        self._seen = keys
        first = int((keys == again[-1]).argmax()) + 1 if len(again) else 0
        return take(capture, slice(first, None))


def _recognise(head: bytes) -> tuple[_Parser, int, int]:
    """The parser of a stream that begins so, and the sizes of its header and of the overlap."""
    if not head:
        raise InputError("It is empty. Pipe an ESP32's serial log or `tcpdump -U -w -` into it.")
    parse = find_parser(head)
    if parse in (nexmon.parse, *(format.parse for format in RECORD_FORMATS)):
        header = pcap.header_size(head) if parse is nexmon.parse else 0
        return lambda data, _, options: parse(data, options), header, _BINARY_OVERLAP
    text = decode_text(head) if parse is parse_text else ""
    if found := next((format for format in (log, uabc) if format.recognises(text)), None):
        mark = 2 * head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return lambda data, end, given: found.parse(_lines(data, end), given), mark, _TEXT_OVERLAP
    raise InputError(
        "It is not an ESP32 log, a Nexmon pcap (`tcpdump -U -w -`), or the uncompressed output of "
        "another recorder. Give a table or an array as a file, not as a stream."
    )


def _lines(data: bytes, is_last: bool) -> str:
    """The text without a last line that is still being written."""
    text = decode_text(data)
    return text if is_last else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
