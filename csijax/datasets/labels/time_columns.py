"""Which columns of a table hold a segment's start and end, by the headings that people write."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from csijax.datasets.names import fold
from csijax.errors import InputError

METADATA_PREFIX = "meta_"
TIME_LIKE = re.compile(r"\W*\d|.*\d:\d\d")  # a cell that begins with a number, or has a clock time

_ROLES = {
    "start": "start starts begin beginning from onset t0 von anfang beginn début debut inicio 开始",
    "end": "end ends ending stop finish to until till offset bis ende fin 结束",
    "duration": "duration dur length len dauer durée duración 时长",
}
_UNITS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis millisecond milliseconds",
    "us": "us μs usec micros microsecond microseconds",
    "ns": "ns nanos nanosecond nanoseconds",
    "min": "min mins minute minutes",
    "packets": "packet packets pkt sample samples index idx row line",
    "frames": "frame frames",
    "elapsed": "elapsed",
}
_FILLERS = (
    "time times t ts timestamp stamp date datetime clock utc unix epoch at of in no number num "
    "window win segment seg event activity action label csi hh mm ss zeit 时间"
)
_MEANINGS = {
    word: meaning
    for meaning, words in {**_ROLES, **_UNITS, "": _FILLERS}.items()
    for word in words.split()
}
# Words may also run together, as in `starttime` and `tEnd`.
_WORD = "|".join(sorted(_MEANINGS, key=len, reverse=True))
_LONGEST_HEADING = 40


@dataclasses.dataclass(frozen=True)
class TimeColumn:
    """A column's heading, its role ("start", "end" or "duration") and the unit that it states."""

    heading: str
    role: str
    unit: str


def find_time_columns(
    table: Path, headings: Sequence[str], needs_pair: bool
) -> tuple[TimeColumn, TimeColumn] | None:
    """The start and the end (or duration) among `headings`, or None if there are no times.

    A start or an end alone is metadata, unless `needs_pair` or it is headed by just that word.
    """
    columns = [column for column in map(_parse, headings) if column]

    def with_role(role: str) -> TimeColumn | None:
        found = [column for column in columns if column.role == role]
        found = [column for column in found if column.heading == role] or found
        if len(found) > 1:
            raise InputError(
                f"{table} has two columns that could be the {role}, {found[0].heading!r} and "
                f"{found[1].heading!r}. Begin the name of one with {METADATA_PREFIX!r}."
            )
        return found[0] if found else None

    start, end = with_role("start"), with_role("end")
    has_duration = any(column.role == "duration" for column in columns)
    if end and has_duration and not start:
        raise InputError(
            f"{table} has a duration and the column {end.heading!r}, but no start. Give the "
            "columns start and end, or start and duration."
        )
    if not end and has_duration:
        start = start or with_role("")
        end = start and with_role("duration")
    if start and end:
        _check_units(table, start, end)
        return start, end
    lone = start or end
    if lone and lone.role and (needs_pair or lone.heading == lone.role):
        raise InputError(
            f"{table} has the column {lone.heading!r} but not {'end' if start else 'start'!r}, "
            f"which goes with it. Add that, or begin the name with {METADATA_PREFIX!r} if it is "
            "only metadata."
        )
    return None


def _parse(heading: str) -> TimeColumn | None:
    """Reads a heading if all its words are known. `time` alone has a blank role."""
    meanings = []
    for part in re.findall(r"[^\W_]+", fold(heading)):
        if len(part) > _LONGEST_HEADING or not re.fullmatch(f"(?:{_WORD})+", part):
            return None
        while part:
            word = re.match(f"({_WORD})(?=(?:{_WORD})*$)", part)
            assert word
            meanings.append(_MEANINGS[word[0]])
            part = part[word.end() :]
    roles, units = ({*meanings} & names.keys() for names in (_ROLES, _UNITS))
    if len(roles) > 1 or len(units) > 1 or not (roles or "time" in fold(heading)):
        return None
    return TimeColumn(heading, min(roles, default=""), min(units, default=""))


def _check_units(table: Path, start: TimeColumn, end: TimeColumn) -> None:
    units = {start.unit or "s", end.unit or "s"}
    names = f"{table}: the columns {start.heading!r} and {end.heading!r}"
    if "frames" in units:
        raise InputError(
            f"{names} could count a video's frames or the capture's packets. Give seconds, or "
            "head them start_packet and end_packet if they count packets."
        )
    if len(units) > 1 and ("packets" in units or not (start.unit and end.unit)):
        raise InputError(f"{names} differ in their units. State one unit in both headings.")
