"""An array of numbers, from whichever container, to a `Capture`."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions
from csijax.captures.packet_filter import ALL_ZERO, PacketFilter
from csijax.captures.tables import axes, behaviour, columns, metadata, pairs, polar
from csijax.errors import InputError, some_of, unknown_name

_MOST_ANTENNAS = 16
_TEXT_FORMATS = ("table", "json", "esp32")
# UT-HAR and NTU-Fi put the subcarriers of three antennas one after another.
_THREE_ANTENNAS = {"with phases": 90, "csiamp": 342}


@dataclasses.dataclass
class Table:
    """An array that holds CSI, with whatever its file stores beside it. Reading changes it.

    Attributes:
        values: One to four axes. With two, some columns may be other than CSI, and text is NaN.
        format: The container's name.
        name: What the file calls the array.
        header: The names of its columns.
        cells: Gives a column as text, by position.
        fields: Other columns or variables by name, each with an entry for every packet.
        phases: The phases that go with `values`.
        is_listed: Whether each row is one packet's list of CSI values.
        rate: Packets per second, if the file tells.
    """

    values: np.ndarray
    format: str
    name: str = ""
    header: Sequence[str] = ()
    cells: Callable[[int], np.ndarray] | None = None
    fields: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    phases: np.ndarray | None = None
    is_listed: bool = False
    rate: float | None = None


def to_capture(table: Table, options: ReadOptions) -> Capture:
    """Finds the time axis, the CSI and the timestamps, and leaves out unusable packets."""
    shape = table.values.shape
    if not table.values.size or not 1 <= len(shape) <= 4:
        raise InputError(f"An array of shape {shape} is no CSI. Save (time, subcarrier).")
    notes = _put_time_first(table, options)
    packets = PacketFilter(len(table.values), options)
    packets.notes += notes
    time, label = _separate_columns(table, options)
    rows = len(table.values)
    for name in filter(None, (time, label)):
        if (entries := len(table.fields[name])) != rows:
            raise InputError(f"{name!r} has {entries} entries. Give one each for {rows} rows.")
    unused = {n: f for n, f in table.fields.items() if len(f) == rows and n not in (time, label)}
    metadata.choose_link(unused, packets, options)
    time = time or metadata.find_time(unused, packets.kept)
    if left_out := [metadata.show(name) for name in unused if name != time]:
        packets.notes.append(f"Left out, as not CSI: {some_of(left_out, 8)}.")

    csi, subcarriers = _decode(table, packets, options, has_time=time is not None)
    capture = _finish(csi, subcarriers, table, packets, time, options.time_unit)
    labels = None if label is None else metadata.labels(table.fields[label])[packets.kept]
    return dataclasses.replace(capture, labels=labels)


def from_array(values: np.ndarray, rate: float | None = None) -> Capture:
    """The capture in a real or complex array of (time, subcarrier[, rx[, tx]]).

    No axis is guessed. Labels among the values, decibels and unusable rows are treated as in files.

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
    packets = PacketFilter(len(values), ReadOptions())
    table = Table(values.reshape(values.shape + (1,) * (4 - values.ndim)), "array", rate=rate)
    with np.errstate(all="ignore"):
        _drop_labels(table, packets.notes)
        return _finish(
            polar.combine(table.values, None, "", None, packets.notes), None, table, packets
        )


def _put_time_first(table: Table, options: ReadOptions) -> list[str]:
    """Moves the packets to the first axis. Gives a note if it had to infer another."""
    values, axis, notes = table.values, options.time_axis, []
    # The names or numbers of the rows are those of the subcarriers if the table is transposed.
    names = list(table.cells(0)) if table.cells and np.isnan(values[:, 0]).all() else []
    if axis is None and (table.is_listed or (values.ndim == 2 and options.columns is not None)):
        axis = 0
    if axis is None:
        axis = axes.find_time_axis(values, table.header, names, table.fields, options)
        notes += [f"Time runs along axis {axis} of the shape {values.shape}."] * (axis != 0)
    if not -values.ndim <= axis < values.ndim:
        raise InputError(f"An array of shape {values.shape} has no axis {axis} for `time_axis=`.")
    if axis % values.ndim:
        if table.phases is not None:
            table.phases = np.moveaxis(table.phases, axis, 0)
        elif (names or axes.has_row_numbers(values)) and values.shape[1] > 1:
            values = values[:, 1:]
        table.values, table.header, table.cells = np.moveaxis(values, axis, 0), names, None
    return notes


def _separate_columns(table: Table, options: ReadOptions) -> list[str | None]:
    """Moves every column that is not CSI to `fields`. Gives the names there of times and labels."""
    values, wanted = table.values, (options.time_column, options.label_column)
    flat = values.reshape(len(values), -1)
    if table.phases is None and values.shape[2:] == (2,):
        values = flat if pairs.are_raw(behaviour.sample(flat), options) else values
    has_columns = values.ndim == 2 and table.phases is None
    header = [name.strip() for name in table.header or [""] * flat.shape[1]] * has_columns
    keys = list(map(columns.key, header))
    names = columns.unique_names(header)
    beside = {columns.key(name): name for name in table.fields}

    def resolve(column: str | int) -> str:
        if columns.key(column) in beside:
            return beside[columns.key(column)]
        if not keys or (beside and not any(keys) and not str(column).lstrip("-").isdigit()):
            raise unknown_name("column or variable", str(column), table.fields)
        return names[columns.position(column, keys)]

    roles = [None if column is None else resolve(column) for column in wanted]
    if not has_columns:
        return roles
    reserved = [i for i, name in enumerate(names) if name in roles and name not in table.fields]
    chosen = columns.select(values, header, reserved, options, table.is_listed)
    if not chosen.positions:
        raise InputError("`columns=` leaves no column beside the times and labels.")
    for i in sorted({*range(len(names))} - {*chosen.positions, *chosen.phases, *chosen.imaginary}):
        is_text = names[i] == roles[1] or metadata.SENDER.search(keys[i])
        is_text = is_text or np.isnan(values[:, i]).all()
        field = table.cells(i) if table.cells and is_text else values[:, i].real
        table.fields.setdefault(names[i], field)
    csi = values if chosen.positions == list(range(len(names))) else values[:, chosen.positions]
    table.values = csi.real + 1j * values[:, chosen.imaginary] if chosen.imaginary else csi
    table.phases = values[:, chosen.phases].real if chosen.phases else None
    table.name = table.name or header[chosen.positions[0]]
    return roles


def _drop_labels(table: Table, notes: list[str]) -> None:
    """Leaves out the subcarriers or antennas of four axes that hold still, as a label does."""
    for axis, noun in enumerate(("subcarrier", "rx", "tx"), 1):
        if table.values.shape[axis] < 2:
            continue
        rows = behaviour.sample(np.moveaxis(table.values, axis, 1))
        rows = np.abs(rows).reshape(*rows.shape[:2], table.values.shape[axis], -1).sum(axis=3)
        if not (is_label := behaviour.steady(rows)).any():
            continue
        kept = behaviour.csi_columns(rows, by_distance=False)
        is_label[kept] = False
        # Zeros are a null subcarrier or an unused antenna, unless they are one too many.
        is_label &= rows.any(axis=(0, 1)) | (behaviour.is_usual(len(kept)) and is_label.sum() == 1)
        if len(labels := np.flatnonzero(is_label)):
            table.values = np.delete(table.values, labels, axis)
            table.phases = None if table.phases is None else np.delete(table.phases, labels, axis)
            notes.append(f"Left out, as not CSI: {noun} {some_of(labels)}.")


def _decode(
    table: Table, packets: PacketFilter, options: ReadOptions, has_time: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Linear or complex (packet, subcarrier, rx, tx), and the subcarrier numbers if known."""
    values = table.values
    has_columns = values.ndim == 2 and table.phases is None
    if has_columns and pairs.are_raw(behaviour.sample(values), options):
        return pairs.decode(values, packets, options, metadata.first_word_invalid(table.fields))
    is_settled = options.columns is not None and options.values == "amplitudes"
    if has_columns and not is_settled and not np.iscomplexobj(values):
        values, table.phases = polar.split_phases(values, options.values, has_time)
    layout = columns.key(table.name), "" if table.phases is None else "with phases"
    is_flat = any(values.shape[1:] == (_THREE_ANTENNAS.get(name),) for name in layout)
    shape = (len(values), 3, -1) if is_flat else values.shape
    table.values = _four_axes(values.reshape(shape))
    table.phases = None if table.phases is None else _four_axes(table.phases.reshape(shape))
    if not has_columns and options.columns is None:
        _drop_labels(table, packets.notes)
    return polar.combine(
        table.values, table.phases, table.name, options.values, packets.notes
    ), None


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
    packets: PacketFilter,
    time: str | None = None,
    time_unit: str | None = None,
) -> Capture:
    """Leaves out damaged and lost packets, and gives the others their times."""
    csi = csi.astype(np.complex64 if np.iscomplexobj(csi) else np.float32, order="C")
    damage = "cut or not finite" if table.format in _TEXT_FORMATS else "not finite"
    packets.keep(np.asarray(np.isfinite(csi).all(axis=(1, 2, 3))), damage)
    has_signal = np.asarray(csi.any(axis=(1, 2, 3)))
    if time is None and not table.rate:
        # Only its row number tells a packet's time, so lost ones stay unless nothing follows them.
        packets.keep(np.logical_or.accumulate(has_signal[::-1])[::-1], ALL_ZERO)
        if lost := np.count_nonzero(packets.kept & ~has_signal):
            packets.notes.append(f"{lost} rows of zeros stand for lost packets.")
    else:
        packets.keep(has_signal, ALL_ZERO)
    if time and metadata.set_clock(time, table.fields[time], packets, time_unit, damage):
        table.rate = None
    elif table.rate and not packets.kept.all():
        packets.set_clock(np.arange(len(csi)) / table.rate)
    csi = csi if packets.kept.all() else csi[packets.kept]
    subcarriers = np.arange(csi.shape[1]) if subcarriers is None else subcarriers
    return packets.capture(csi, subcarriers, table.format, rate=table.rate)
