"""The choice among the formats that are saved as text."""

import re

from csijax.captures.capture import Capture
from csijax.captures.formats import esp32, uabc
from csijax.captures.options import ReadOptions
from csijax.captures.tables import table
from csijax.captures.text import decode_text
from csijax.errors import InputError

_HEAD = 1 << 18  # characters: enough to get past boot messages
_TCPDUMP_LINE = re.compile(r" IP \S+ > \S+: UDP|listening on \S+, link-type")


def parse(data: bytes, options: ReadOptions) -> Capture:
    """Reads a text file with the parser that its first lines call for."""
    text = decode_text(data)
    head = text[:_HEAD]
    if esp32.recognises(head):
        return esp32.parse(text, options)
    if uabc.recognises(head):
        return uabc.parse(text, options)
    if _TCPDUMP_LINE.search(head, endpos=1 << 12):
        raise InputError(
            "This is what tcpdump prints, which holds no CSI. Capture again with `-w FILE`."
        )
    return table.parse(text, options)
