"""The choice among the formats that are saved as text."""

import contextlib
import re

from csijax.captures.capture import Capture
from csijax.captures.formats import esp32, esp32_rows, json_lines, uabc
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
    if json_lines.recognises(head):
        return json_lines.parse(text, options)
    # The readers of logs know their tools' columns. With any others, a log is read as a table.
    if options.label_column is None and esp32.recognises(head):
        with contextlib.suppress(esp32_rows.OtherColumnsError):
            return esp32.parse(text, options)
    elif options.label_column is None and uabc.recognises(head):
        return uabc.parse(text, options)
    if _TCPDUMP_LINE.search(head, endpos=1 << 12):
        raise InputError(
            "This is what tcpdump prints, which holds no CSI. Capture again with `-w FILE`."
        )
    return table.parse(text, options)
