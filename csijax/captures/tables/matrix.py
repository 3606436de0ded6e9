"""An array of numbers, from whichever container, to a `Capture`."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import ALL_ZERO, Sieve
from csijax.captures.tables import behaviour, columns, metadata, pairs, polar
from csijax.errors import InputError, some_of, unknown_name

_ROLES = ("time_column", "label_column")
_MOST_ANTENNAS = 16
_LONGEST_SHORT_CAPTURE = 128
# UT-HAR and NTU-Fi put the subcarriers of three antennas one after another.
_THREE_ANTENNAS = {"with phases": 90, "csiamp": 342}


@dataclasses.dataclass(frozen=True)
class Table:
    """An array that holds CSI, with whatever its file stores beside it.

    Attributes:
        values: One to four axes. With two, some columns may be other than CSI, and text is NaN.
        format: The container's name.
        name: What the file calls the array.
        header: The names of its columns.
        cells: Gives a column as text, by position.
        fields: Other columns or variables by name, each with an entry for every packet.
        phases: The phases that go with `values`.
        time_axis: The axis along which time runs, if the container tells.
        rate: Packets per second, if the file tells.
        damage: What to call the rows that have gaps.
    """

    values: np.ndarray
    format: str
    name: str = ""
    header: Sequence[str] | None = None
    cells: Callable[[int], np.ndarray] | None = None
    fields: metadata.Fields = dataclasses.field(default_factory=dict)
    phases: np.ndarray | None = None
    time_axis: int | None = None
    rate: float | None = None
    damage: str = "not finite"


def to_capture(table: Table, options: ReadOptions) -> Capture:
    """Finds the time axis, the CSI and the timestamps, and leaves out unusable packets."""
    shape = table.values.shape
    if not table.values.size or not 1 <= len(shape) <= 4:
        raise InputError(f"An array of shape {shape} is no CSI. Save (time, subcarrier).")
    table, notes = _time_first(table, options)
    sieve = Sieve(len(table.values), options)
    sieve.notes += notes
    table, options = _separate_columns(table, options)
    fields = {name: field for name, field in table.fields.items() if len(field) == len(sieve.kept)}
    time, label = (_resolve(role, table) for role in (options.time_column, options.label_column))
    unused = {name: field for name, field in fields.items() if name not in (time, label)}
    metadata.choose_link(unused, sieve, options)
    time = time or metadata.find_time(unused, sieve.kept)
    if left_out := [metadata.show(name) for name in unused if name != time]:
        sieve.notes.append(f"Left out, as not CSI: {some_of(left_out, 8)}.")

    csi, subcarriers = _decode(table, sieve, options, has_time=time is not None)
    capture = _finish(csi, subcarriers, table, sieve, time, options.time_unit)
    labels = None if label is None else metadata.labels(fields[label])[sieve.kept]
    return dataclasses.replace(capture, labels=labels)


def from_array(values: np.ndarray, rate: float | None = None) -> Capture:
    """The capture in a real or complex array of (time, subcarrier[, rx[, tx]]).

    Neither axes nor columns are guessed. Decibels and unusable rows are treated as in files.

    Args:
        values: The CSI.
        rate: Packets per second, if known.
    """
    values = np.asarray(values)
    if values.dtype.kind not in "iufc" or not values.size or not 2 <= values.ndim <= 4:
        raise InputError(
            f"An array of shape {values.shape} and type {values.dtype} is no CSI. Give numbers "
            "of shape (time, subcarrier), optionally with rx and tx axes."
        )
    sieve = Sieve(len(values), ReadOptions())
    csi = values.reshape(values.shape + (1,) * (4 - values.ndim))
    with np.errstate(all="ignore"):
        if not np.iscomplexobj(csi):
            csi = polar.combine(csi, None, "", None, sieve.notes)
        return _finish(csi, None, Table(values, "array", rate=rate), sieve)


def finite_rows(csi: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(csi).all(axis=(1, 2, 3)))


def _time_first(table: Table, options: ReadOptions) -> tuple[Table, list[str]]:
    """The table with packets along its first axis, and a note if that was inferred."""
    values, notes = table.values, []
    # The names or numbers of the rows, which are subcarriers if the table is transposed.
    first = values[:, 0].real if values.ndim == 2 and values.shape[1] > 1 else np.zeros(1)
    steps = np.diff(first)
    has_index = np.isnan(first).all() or (len(first) > 8 and set(steps) <= {1, 2, 3, 4})
    axis = next((a for a in (options.time_axis, table.time_axis) if a is not None), None)
    if axis is None and values.ndim == 2 and options.columns is not None:
        axis = 0
    if axis is None:
        axis = _guess_time_axis(table, options, bool(has_index))
        notes += [f"Time runs along axis {axis} of the shape {values.shape}."] * (axis != 0)
    if not -values.ndim <= axis < values.ndim:
        raise InputError(f"An array of shape {values.shape} has no axis {axis} for `time_axis=`.")
    if axis % values.ndim == 0:
        return table, notes
    header = list(table.cells(0)) if table.cells and np.isnan(first).all() else None
    phases = None if table.phases is None else np.moveaxis(table.phases, axis, 0)
    values = np.moveaxis(values[:, 1:] if has_index and phases is None else values, axis, 0)
    return dataclasses.replace(
        table, values=values, phases=phases, header=header, cells=None
    ), notes


def _guess_time_axis(table: Table, options: ReadOptions, has_index: bool) -> int:
    shape, header = table.values.shape, table.header or []
    longest = max(shape)
    times = [name for name in header if columns.TIME.search(columns.key(name))]
    if columns.names_subcarriers(header) or 0 < len(times) < len(header) / 2:
        return 0
    for name, field in table.fields.items():
        is_given = name in (options.time_column, options.label_column)
        if len(field) in shape and (is_given or columns.TIME.search(columns.key(name))):
            return shape.index(len(field))
    if shape[0] == longest:
        return 0
    if table.cells and np.isnan(table.values[:, 0]).all():
        row_names = set(table.cells(0))
        if sum(columns.names_subcarriers([name]) for name in row_names) > shape[0] / 2:
            return 1
    is_usual = behaviour.is_usual(longest)
    if len(shape) == 2 and shape[0] > 1:
        rows = behaviour.sample(table.values)
        rows = rows[..., ~np.isnan(rows).any(axis=(0, 1))]
        ends = table.values[:, [*range(min(3, longest)), -1]].real.T
        # Across the subcarriers of a packet, a slope is shared by the packets beside it.
        if (
            0
            < sum(metadata.rises_like_time(end[np.isfinite(end)]) for end in ends[int(has_index) :])
            < 3 - has_index
        ):
            return 0
        if pairs.are_raw(rows, options) and rows.shape[2] > 2 and pairs.alternate(rows[0]):
            return 0
        is_usual = is_usual or behaviour.is_usual(len(behaviour.csi_columns(rows)))
    others = sorted(shape)[:-1]
    other_is_usual = behaviour.is_usual(others[-1])
    is_short = longest <= _LONGEST_SHORT_CAPTURE
    if other_is_usual and not is_usual and (not is_short or len(shape) > 2):
        return shape.index(longest)
    if is_usual > behaviour.is_usual(shape[0]) or (is_short and is_usual == other_is_usual):
        return 0
    if is_usual and table.cells and longest <= 4 * shape[0]:
        return 0  # text is written a packet to a line, unless the shape says otherwise
    raise InputError(
        f"It is unclear along which axis of the shape {shape} time runs. Use `time_axis=0` for "
        f"{shape[0]} packets, or `time_axis={shape.index(longest)}` for {longest}."
    )


def _separate_columns(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Moves every column that is not CSI to `fields`, and makes the options name them as there."""
    values = table.values
    if values.shape[2:] == (2,) and table.phases is None:
        flat = values.reshape(len(values), -1)
        values = flat if pairs.are_raw(behaviour.sample(flat), options) else values
    if values.ndim != 2 or table.phases is not None:
        return table, options
    header = [name.strip() for name in table.header or [""] * values.shape[1]]
    keys = list(map(columns.key, header))
    names = [name if name and keys.count(keys[i]) == 1 else str(i) for i, name in enumerate(header)]
    beside = list(map(columns.key, table.fields))
    roles = {}
    for role in _ROLES:
        wanted = getattr(options, role)
        if wanted is not None and columns.key(wanted) not in beside:
            if beside and not any(keys) and not str(wanted).lstrip("-").isdigit():
                raise unknown_name("column or variable", str(wanted), table.fields)
            roles[role] = columns.position(wanted, keys)
    chosen = columns.select(values, header, roles.values(), options)
    if not chosen.positions:
        raise InputError("`columns=` leaves no column beside the times and labels.")

    fields = dict(table.fields)
    used = {*chosen.positions, *chosen.phases, *chosen.imaginary}
    for i in sorted(set(range(len(names))) - used):
        is_text = i == roles.get("label_column") or metadata.SENDER.search(keys[i])
        is_text = is_text or np.isnan(values[:, i]).all()
        fields.setdefault(
            names[i], table.cells(i) if table.cells and is_text else values[:, i].real
        )
    csi = values if chosen.positions == list(range(len(names))) else values[:, chosen.positions]
    table = dataclasses.replace(
        table,
        values=csi.real + 1j * values[:, chosen.imaginary] if chosen.imaginary else csi,
        phases=values[:, chosen.phases].real if chosen.phases else None,
        name=table.name or header[chosen.positions[0]],
        fields=fields,
    )
    time, label = (names[roles[r]] if r in roles else getattr(options, r) for r in _ROLES)
    return table, dataclasses.replace(options, time_column=time, label_column=label)


def _resolve(wanted: str | int | None, table: Table) -> str | None:
    """The name in `table.fields` that an option means."""
    if wanted is None:
        return None
    name = next((name for name in table.fields if columns.key(name) == columns.key(wanted)), None)
    if name is None:
        raise unknown_name("column or variable", str(wanted), table.fields)
    if len(table.fields[name]) != len(table.values):
        raise InputError(
            f"{name!r} has {len(table.fields[name])} entries for {len(table.values)} packets. "
            "It needs one for each."
        )
    return name


def _decode(
    table: Table, sieve: Sieve, options: ReadOptions, has_time: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Linear or complex (packet, subcarrier, rx, tx), and the subcarrier numbers if known."""
    values, phases = table.values, table.phases
    if values.ndim == 2 and phases is None and pairs.are_raw(behaviour.sample(values), options):
        values, subcarriers = pairs.decode(values, sieve, options, _first_word_invalid(table))
        return (_four_axes(values) if subcarriers is None else values), subcarriers
    if np.iscomplexobj(values):
        return _four_axes(values), None
    is_settled = options.columns is not None and options.values == "amplitudes"
    if values.ndim == 2 and phases is None and not is_settled:
        values, phases = polar.split_phases(values, options.values, has_time)
    if values.ndim > 2:
        values, phases = _four_axes(values), None if phases is None else _four_axes(phases)
    if values.ndim > 1:
        values = polar.combine(values, phases, table.name, options.values, sieve.notes)
    layouts = columns.key(table.name), "" if phases is None else "with phases"
    if any(values.shape[1:] == (_THREE_ANTENNAS.get(layout),) for layout in layouts):
        values = values.reshape(len(values), 3, -1)
    return _four_axes(values), None


def _first_word_invalid(table: Table) -> bool:
    """What an ESP32's own columns say. ESP32-CSI-Tool, known by its roles, has no such flag."""
    for name, field in table.fields.items():
        if columns.key(name).startswith("first_word"):
            return bool((metadata.numbers(field) > 0).any())
    return any(str(field[0]).upper() in ("AP", "STA", "PASSIVE") for field in table.fields.values())


def _four_axes(array: np.ndarray) -> np.ndarray:
    """The longest axis after time is the subcarriers; the others are rx and tx, in that order."""
    array = array.reshape(array.shape + (1,) * (4 - array.ndim))
    array = np.moveaxis(array, 1 + int(np.argmax(array.shape[1:])), 1)
    if max(array.shape[2:]) > _MOST_ANTENNAS:
        raise InputError(
            f"The array has {max(array.shape[2:])} entries where antennas should be. If it stacks "
            "several recordings, save each to a file of its own, or use Dataset.from_arrays."
        )
    return array


def _finish(
    csi: np.ndarray,
    subcarriers: np.ndarray | None,
    table: Table,
    sieve: Sieve,
    time: str | None = None,
    time_unit: str | None = None,
) -> Capture:
    """Leaves out damaged and lost packets, and gives the others their times."""
    csi = csi.astype(np.complex64 if np.iscomplexobj(csi) else np.float32, order="C")
    sieve.keep(finite_rows(csi), table.damage)
    has_signal = np.asarray(csi.any(axis=(1, 2, 3)))
    has_clock = False
    if time is not None:
        sieve.keep(has_signal, ALL_ZERO)
        has_clock = metadata.set_clock(time, table.fields[time], sieve, time_unit, table.damage)
    if not has_clock and table.rate:
        sieve.keep(has_signal, ALL_ZERO)
        if not sieve.kept.all():
            sieve.set_clock(np.arange(len(csi)) / table.rate)
    elif not has_clock:
        # Only its row number tells a packet's time, so lost ones stay unless nothing follows them.
        sieve.keep(np.logical_or.accumulate(has_signal[::-1])[::-1], ALL_ZERO)
        if lost := np.count_nonzero(sieve.kept & ~has_signal):
            sieve.notes.append(f"{lost} rows of zeros stand for lost packets.")
    return sieve.capture(
        csi if sieve.kept.all() else csi[sieve.kept],
        np.arange(csi.shape[1]) if subcarriers is None else subcarriers,
        table.format,
        rate=None if has_clock else table.rate,
    )
