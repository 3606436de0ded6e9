"""The start and end columns of a table: seconds in any locale, packet numbers, or clock times."""

import collections
import dataclasses
import datetime
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from csijax.captures.timing import Span
from csijax.datasets.labels.listing import FIRST_UNIX_TIME, TimeBase
from csijax.datasets.labels.typed_table import TypedTable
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

_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?")
# A mark is known to group thousands if it is no decimal mark, or if the other one follows.
_GROUPED = re.compile(r"\d{1,3}(?:([ '])\d{3})+(?:[.,]\d+)?|\d{1,3}(?:([.,])\d{3})+(?!\2)[.,]\d+")
_CLOCK = re.compile(r"(?:(\d{4})[-/](\d\d)[-/](\d\d)[ t])?(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)? ?(.*)")
_SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_COUNTS_OTHER_THINGS = re.compile(
    rf"^{METADATA_PREFIX}|\b(id|age|day|rep|take)\b|trial|repetition|session|distance|angle|height"
)
_NOT_METADATA = ("subject", "label", "recording", "receiver", "split", "fold")


@dataclasses.dataclass(frozen=True)
class TimeColumn:
    """A column's heading, its role ("start", "end" or "duration") and the unit that it states."""

    heading: str
    role: str
    unit: str


def take_spans(path: Path, table: TypedTable, name: str) -> dict[int, tuple[Span | None, TimeBase]]:
    """Removes the times from the rows of `table`, and returns each line's span and its clock.

    A row without times has no span. `name` is the column that names the capture.
    """
    rows = table.rows
    others = [c for c in table.columns if c and c != name and c not in _NOT_METADATA]
    # Columns such as `from` and `to` may well hold words.
    timed = [c for c in others if c in ("start", "end") or _may_hold_times(rows, c)]
    has_repeats = len({row[name] for row in rows.values()}) < len(rows)
    columns = _find_time_columns(path, timed, needs_pair=has_repeats)
    if columns is None:
        _check_no_times(path, rows, timed, has_repeats)
        return dict.fromkeys(rows, (None, TimeBase()))
    cells = {line: [row.pop(column.heading) for column in columns] for line, row in rows.items()}
    _check_decimal_marks(path, cells, table.delimiter)
    parsed: dict[tuple[str, ...], tuple[Span | None, TimeBase]] = {
        ("", ""): (None, TimeBase(is_open=True))
    }
    moments: dict[str, list[float]] = collections.defaultdict(list)
    for line, pair in cells.items():
        if tuple(pair) not in parsed:
            parsed[tuple(pair)] = _span(f"{path}, line {line}", pair, columns)
        span = parsed[tuple(pair)][0]
        if span:
            moments[rows[line][name]] += itertools.compress((span.start, span.end), pair)
    extents = {capture: Span(min(times), max(times)) for capture, times in moments.items()}
    spans = {line: parsed[tuple(pair)] for line, pair in cells.items()}
    return {
        line: (span, dataclasses.replace(clock, extent=extents[rows[line][name]]))
        if clock.kind in ("date", "time")
        else (span, clock)
        for line, (span, clock) in spans.items()
    }


def _find_time_columns(
    table: Path, headings: Sequence[str], needs_pair: bool
) -> tuple[TimeColumn, TimeColumn] | None:
    """The start and the end (or duration) among `headings`, or None if there are no times.

    A start or an end alone is metadata, unless `needs_pair` or it is headed by just that word.
    """
    columns = [column for column in map(_parse_heading, headings) if column]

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


def _parse_heading(heading: str) -> TimeColumn | None:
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


def _may_hold_times(rows: Mapping[int, Mapping[str, str]], column: str) -> bool:
    cells = [row[column] for row in rows.values() if row[column]]
    return not cells or any(map(TIME_LIKE.match, cells))


def _check_no_times(
    path: Path, rows: Mapping[int, Mapping[str, str]], columns: list[str], has_repeats: bool
) -> None:
    """Refuses neighbouring columns that behave like a start and an end under unknown headings."""
    people = len({row.get("subject") for row in rows.values()})
    for pair in itertools.pairwise(columns):
        filled = [row for row in rows.values() if row[pair[0]] and row[pair[1]]]
        if not filled or any(_COUNTS_OTHER_THINGS.search(fold(column)) for column in pair):
            continue
        # Numbers that describe a person, such as age and height, are the same in all their rows.
        varies = all(
            len({(row.get("subject"), row[column]) for row in filled}) > people for column in pair
        )
        is_named = any(re.search("start|begin|end|stop|time", fold(column)) for column in pair)
        if (varies or is_named or has_repeats) and all(_is_span(row, pair) for row in filled):
            raise InputError(
                f"{path}: the columns {pair[0]!r} and {pair[1]!r} look like the start and the end "
                "of a segment. Head them start and end (or start_ms, start_packet and so on), or "
                f"begin the name of one with {METADATA_PREFIX!r} if they are only metadata."
            )


def _is_span(row: Mapping[str, str], pair: tuple[str, str]) -> bool:
    try:
        (start, start_clock), (end, end_clock) = (_moment("", row[column], "") for column in pair)
    except InputError:  # Minutes and seconds are times too, although they cannot be read.
        return all(re.fullmatch(r"\d+:\d\d([.,]\d+)?", row[column]) for column in pair)
    return start < end and start_clock == end_clock


def _check_decimal_marks(table: Path, times: Mapping[int, list[str]], delimiter: str) -> None:
    """Refuses times in which a mark could separate either decimals or thousands."""
    cells = [(line, text) for line, pair in times.items() for text in pair]
    for mark, other, is_usual in [(",", ".", delimiter == ";"), (".", ",", True)]:
        marked = [(line, text) for line, text in cells if mark in text and other not in text]
        like_thousands = all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) for _, text in marked)
        if marked and like_thousands and (not is_usual or any(other in text for _, text in cells)):
            line, text = marked[0]
            raise InputError(
                f"{table}, line {line}: {text!r} could be {text.replace(mark, '.')} or "
                f"{text.replace(mark, '')}. Write every time with a decimal point and "
                "no thousands separator."
            )


def _span(
    where: str, cells: list[str], columns: tuple[TimeColumn, TimeColumn]
) -> tuple[Span, TimeBase]:
    start, start_clock = _moment(where, cells[0], columns[0].unit) if cells[0] else (0.0, None)
    end, end_clock = _moment(where, cells[1], columns[1].unit) if cells[1] else (math.inf, None)
    if columns[1].role == "duration":
        end, end_clock = start + end, start_clock or end_clock
    if start_clock and end_clock and start_clock != end_clock:
        raise InputError(f"{where}: write {cells[0]!r} and {cells[1]!r} in the same form.")
    if end <= start:
        raise InputError(f"{where}: the end, {cells[1]}, is not after the start, {cells[0] or 0}.")
    clock = start_clock or end_clock or TimeBase()
    return Span(start, end), dataclasses.replace(clock, is_open=not all(cells))


def _moment(where: str, typed: str, unit: str) -> tuple[float, TimeBase]:
    """Parses a cell into seconds (or packets), and tells what they count from."""
    text = fold(typed)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if _NUMBER.fullmatch(text):
        value = float(text.replace(",", ".")) * _SECONDS.get(unit, 1)
        if unit == "packets":
            if not value.is_integer():
                raise InputError(f"{where}: {typed!r} is not a packet number. Give whole numbers.")
            return value, TimeBase("packets")
        if value < FIRST_UNIX_TIME:
            return round(value, 9), TimeBase()
        # Unix time may come in milliseconds, microseconds or nanoseconds without saying so.
        return value / 1000 ** int(math.log(value / FIRST_UNIX_TIME, 1000)), TimeBase("date", True)
    # Without a date, 0:05 could be five minutes or five seconds.
    if (parts := _CLOCK.fullmatch(text)) and (parts[1] or parts[6]):
        date = "-".join(parts.group(1, 2, 3)) if parts[1] else "1970-01-01"
        time = f"{parts[4]:0>2}{parts[5]}{parts[6] or ''}{parts[7].replace('utc', 'z').upper()}"
        try:
            moment = datetime.datetime.fromisoformat(f"{date}T{time}")
        except ValueError:
            pass
        else:
            clock = TimeBase("date" if parts[1] else "time", has_zone=moment.tzinfo is not None)
            seconds = moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
            return seconds, TimeBase() if unit == "elapsed" and not parts[1] else clock
    raise InputError(
        f"{where}: {typed!r} is not a time. Give seconds from the first packet, such as 12.5, or "
        "a clock time such as 2024-05-01 14:03:05+02:00."
    )
