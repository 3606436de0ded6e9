"""Deciding which columns of a table are CSI, from their names and their values."""

import collections
import dataclasses
import re
from collections.abc import Collection, Sequence

import numpy as np

from csijax.captures.options import ReadOptions
from csijax.captures.tables import behaviour, pairs
from csijax.errors import InputError, some_of, unknown_name


def words(pattern: str) -> re.Pattern[str]:
    """Matches any of some words within a `key`, but not inside a longer word."""
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z])")


TIME = words(r"[a-z]*time(stamps?|s)?|ts|t|epoch|sec(ond)?s?")
OTHER = words(
    "index|idx|id|row|seq|sequence|packet|frame|sample|no|unnamed|rssi?|snr|noise|agc|label|class"
    "|activity|subject|user|person|mac|date"
)
AMPLITUDE = words(r"[a-z]*amp(l|s|litudes?)?|mag(nitudes?)?|abs|db|dbm")
PHASE = words(r"[a-z]*phases?|pha?|phs|ang(les?)?")
_REAL, _IMAGINARY = words("re|[a-z]*real|i"), words("im|[a-z]*imag(inary)?|q")
_SUBCARRIER = words(r"sub(carriers?)?|sc|csi|carrier|tone")
_NUMBER_IN_NAME = re.compile(r"(?:(?<![a-z\d])[-+])?\d{1,18}")
_MOST_TIME_COLUMNS = 8
FEWEST_SUBCARRIERS = 12  # for columns to count as CSI when something speaks against it


@dataclasses.dataclass(frozen=True)
class Selection:
    """The columns that hold CSI.

    Attributes:
        positions: Those of the amplitudes, the complex values, the raw pairs or the real parts.
        phases: Those of the phases, if the header names them.
        imaginary: Those of the imaginary parts, if the header names them.
    """

    positions: list[int]
    phases: list[int] = dataclasses.field(default_factory=list)
    imaginary: list[int] = dataclasses.field(default_factory=list)


def key(name: object) -> str:
    """A name in the form in which names are compared."""
    return str(name).strip().casefold()


def unique_names(header: Sequence[str]) -> list[str]:
    """A name for each column: its position, if it has none or shares one."""
    counts = collections.Counter(map(key, header))
    return [name if name and counts[key(name)] == 1 else str(i) for i, name in enumerate(header)]


def select(
    table: np.ndarray,
    names: Sequence[str],
    reserved: Collection[int],
    options: ReadOptions,
    is_listed: bool,
) -> Selection:
    """Chooses the CSI among the columns of `table`, in which anything but a number is NaN.

    Args:
        table: (packet, column).
        names: One for each column, empty where there is none.
        reserved: The columns that the user has given another role.
        options: The user's choices.
        is_listed: Whether the file calls all the columns CSI, by putting them in one list.
    """
    keys = list(map(key, names))
    if options.columns is not None:
        return Selection([i for i in positions(options.columns, keys) if i not in reserved])
    if len(keys) < FEWEST_SUBCARRIERS and {"subcarrier", "subcarrier_index"} & {*keys}:
        raise InputError("Each row holds one subcarrier. Pivot the table to a row for each packet.")
    rows = behaviour.sample(table)
    has_numbers = ~np.isnan(table).all(axis=0)
    free = [i for i in np.flatnonzero(has_numbers).tolist() if i not in reserved]
    named, is_series = _by_names(keys, free)
    if named.phases or named.imaginary:
        return named
    chosen = np.array(named.positions, int)
    rows = rows[..., chosen]
    is_named_csi = is_listed or (is_series and names_subcarriers([keys[chosen[0]]]))
    if pairs.are_raw(rows, options):
        return Selection(chosen[pairs.locate(rows, is_named_csi)].tolist())
    chosen = chosen[behaviour.csi_columns(rows, by_distance=not is_named_csi)]
    # A radio's header fields without its CSI are few, or mostly constant.
    is_few = len(chosen) < FEWEST_SUBCARRIERS and 2 * len(chosen) < len(keys)
    moves = np.asarray((rows != rows[0, 0]).any(axis=(0, 1)))
    is_still = 0 < 2 * moves.sum() < len(moves) and 2 * moves.sum() < len(chosen)
    is_doubtful = is_few or (is_still and not behaviour.is_usual(len(chosen)))
    if not len(chosen) or (is_doubtful and not is_series and not is_listed):
        raise InputError(
            f"It is doubtful that it holds CSI: only {len(chosen)} of its {len(keys)} columns may "
            "be subcarriers"
            + (f" ({some_of(names[i] or i for i in chosen)})" if len(chosen) else "")
            + ". If they are, name them with `columns=`."
        )
    return Selection(chosen.tolist())


def names_subcarriers(names: Sequence[str]) -> bool:
    """Whether a header says that its columns are subcarriers."""
    return any(_SUBCARRIER.search(name) or AMPLITUDE.search(name) for name in map(key, names))


def find_parts(names: Collection[str]) -> tuple[str, str, str] | None:
    """Two of `names` that together give complex values, and "phases" or "imaginary"."""
    for first, second, kind in (AMPLITUDE, PHASE, "phases"), (_REAL, _IMAGINARY, "imaginary"):
        seconds = [name for name in names if second.search(key(name))]
        others = [name for name in names if name not in seconds]
        firsts = [name for name in others if first.search(key(name))] or others
        if len(firsts) == len(seconds) == 1:
            return firsts[0], seconds[0], kind
    return None


def _by_names(keys: list[str], free: list[int]) -> tuple[Selection, bool]:
    """The columns that the header allows, and whether they form a numbered series."""
    if not any(keys):
        return Selection(free), False
    times = [i for i in free if TIME.search(keys[i])]
    # So many columns named like t0 and t1 must be the data.
    excluded = times if len(times) <= _MOST_TIME_COLUMNS else []
    free = [i for i in free if i not in excluded and not OTHER.search(keys[i])]
    series = collections.defaultdict(list)
    # A sheet sorted by name has sub_10 before sub_2.
    for i in sorted(free, key=lambda i: list(map(int, _NUMBER_IN_NAME.findall(keys[i])))):
        series[_NUMBER_IN_NAME.sub("#", keys[i])].append(i)
    longest = max((len(members) for stem, members in series.items() if stem), default=0)
    if longest < 2 or longest < FEWEST_SUBCARRIERS <= len(free) - 4 * longest:
        return Selection([i for i in free if not PHASE.search(keys[i])]), False
    stems = [stem for stem, members in series.items() if stem and 4 * len(members) > longest]
    parts = find_parts(stems)
    if parts and len(series[parts[0]]) == len(series[parts[1]]):
        first, second = series[parts[0]], series[parts[1]]
        return Selection(first, *((second, []) if parts[2] == "phases" else ([], second))), True
    wanted = [stem for stem in stems if not PHASE.search(stem)]
    if len(wanted) != 1:
        found = some_of(f"{stem} ({min(series[stem])}:{max(series[stem]) + 1})" for stem in stems)
        raise InputError(
            f"The header has {'several series of columns' if wanted else 'phases alone'}: "
            f"{found}. Choose the CSI with `columns=`."
        )
    return Selection(series[wanted[0]]), True


def positions(columns: str | Sequence[str | int], keys: list[str]) -> list[int]:
    """The positions of the names, positions and ranges in the option `columns`."""
    found: list[int] = []
    for item in columns.split(",") if isinstance(columns, str) else columns:
        if span := re.fullmatch(r"\s*(-?\d+)?:(-?\d+)?\s*", str(item)):
            start, stop = (int(end) if end else None for end in span.groups())
            if stop is not None and stop > len(keys):
                raise InputError(f"Columns {item} do not exist: there are {len(keys)}.")
            found += range(len(keys))[start:stop]
        else:
            found.append(position(item, keys))
    if not found:
        raise InputError(f"`columns={columns!r}` selects none of the {len(keys)} columns.")
    return found


def position(column: str | int, keys: list[str]) -> int:
    """The position of a column that is given by name or by position."""
    if re.fullmatch(r"\s*-?\d+\s*", str(column)):
        if not -len(keys) <= int(column) < len(keys):
            raise InputError(f"There is no column {column}. Choose from 0 to {len(keys) - 1}.")
        return int(column) % len(keys)
    if not any(keys):
        raise InputError(f"There is no header to find {column!r} in. Give its position, from 0.")
    if key(column) not in keys:
        raise unknown_name("column", str(column), filter(None, keys))
    return keys.index(key(column))
