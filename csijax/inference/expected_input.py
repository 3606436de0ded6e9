"""The captures that a model was trained on, and fitting new ones to that."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.captures.kind import describe_kind, hardware_of
from csijax.captures.packets import take
from csijax.captures.timing import continuous
from csijax.errors import InputError
from csijax.inference.receivers import receiver_mark
from csijax.inference.value_range import ValueRange
from csijax.signals.examples import Series, Whole, Windows

if TYPE_CHECKING:
    from csijax.datasets import Dataset

_SAME_RATE_WITHIN = 1.1
_MEASURED_RECORDINGS = 64
_USUAL_LENGTH_WITHIN = 5


@dataclasses.dataclass(frozen=True)
class CaptureKind:
    """What one receiver's captures hold.

    Attributes:
        kind: All of it, in words.
        occupied: The subcarriers that carry a signal.
    """

    kind: str
    hardware: str | None
    quantity: str
    antennas: Sequence[int]
    subcarriers: Sequence[int]
    occupied: Sequence[int]
    has_phase: bool

    @classmethod
    def of(cls, capture: Capture) -> "CaptureKind":
        return cls(
            kind=describe_kind(capture),
            hardware=hardware_of(capture),
            quantity=capture.quantity,
            antennas=list(capture.csi.shape[2:]),
            subcarriers=capture.subcarriers.tolist(),
            occupied=occupied(capture).subcarriers.tolist(),
            has_phase=np.iscomplexobj(capture.csi),
        )

    def holds(self, capture: Capture) -> bool:
        """Whether `capture` is of this very kind."""
        return describe_kind(capture) == self.kind

    def taken_from(self, capture: Capture) -> Capture | None:
        """`capture` less the subcarriers and phase that this layout lacks, if it has the rest."""
        hardware = hardware_of(capture)
        if (
            (hardware and self.hardware and hardware != self.hardware)
            or capture.quantity != self.quantity
            or list(capture.csi.shape[2:]) != list(self.antennas)
            or (self.has_phase and not np.iscomplexobj(capture.csi))
        ):
            return None
        csi, subcarriers = capture.csi, np.array(self.subcarriers)
        if hardware and self.hardware:
            # One band is no part of a wider one: the same numbers are other frequencies there.
            is_wider = np.ptp(capture.subcarriers) > 1.25 * np.ptp(subcarriers)
            # Datasets of earlier versions list junk subcarriers that `read` now leaves out.
            if is_wider or not np.isin(self.occupied, capture.subcarriers).all():
                return None
            subcarriers = np.intersect1d(subcarriers, capture.subcarriers)
            csi = csi[:, np.searchsorted(capture.subcarriers, subcarriers)]
        elif capture.subcarriers.tolist() == list(self.occupied):
            subcarriers = capture.subcarriers
        elif len(subcarriers) != csi.shape[1]:
            return None
        csi = csi if self.has_phase or not np.iscomplexobj(csi) else np.abs(csi)
        return dataclasses.replace(capture, csi=csi, subcarriers=subcarriers, estimated=None)


@dataclasses.dataclass(frozen=True)
class ExpectedInput:
    """A summary of a run's recordings, which a model keeps to check its input.

    Attributes:
        receivers: Their names, in the order of a recording's captures.
        receiver_mark: The letters before a receiver's name in a path.
        layouts: For each receiver, the kinds of capture that it gave, the commonest first.
        rate: The usual packets per second at the first receiver.
        rate_range: The lowest and the highest that the run met.
        untimed_rate: The rate that `prepare` gave to files without timestamps, if there were any.
        seconds: The usual length of a recording.
        read_options: What `prepare` passed to `csijax.read`.
        trimmed: Whether `prepare` cut each recording to its activity.
        values: The scale of each receiver's values. Empty in models of earlier versions.
        window: The seconds of the windows that `prepare` cut, if it did.
    """

    receivers: Sequence[str]
    receiver_mark: str
    layouts: Sequence[Sequence[CaptureKind]]
    rate: float
    rate_range: Sequence[float]
    untimed_rate: float | None
    seconds: float
    read_options: Mapping[str, Any]
    trimmed: bool
    values: Sequence[ValueRange] = ()
    window: float | None = None

    @classmethod
    def of(
        cls, dataset: "Dataset", trained: Sequence[int], scored: Sequence[int] = ()
    ) -> "ExpectedInput":
        """Describes the recordings at the positions `trained`.

        The `scored` ones are accepted as they are, so that `predict` treats them as their test did.
        """
        index, accepted = dataset.index, sorted({*trained, *scored})
        entries = [index.entries[position] for position in trained]
        kinds = collections.defaultdict(list)
        for position in accepted:
            kinds[index.entries[position].kind].append(position)
        commonest_first = sorted(kinds.values(), key=len, reverse=True)
        samples = [dataset.load(positions[0]) for positions in commonest_first]
        layouts = [list(map(CaptureKind.of, captures)) for captures in zip(*samples, strict=True)]
        untimed = (one.rate for captures in samples for one in captures if one.timestamps is None)
        rates = {i: mean_rate(index.entries[i].packets, index.entries[i].seconds) for i in accepted}
        measured = [
            [continuous(capture) for capture in dataset.load(position)]
            for position in trained[:: 1 + len(trained) // _MEASURED_RECORDINGS]
        ]
        # The index of an earlier version counts gaps into its rates.
        all_rates = [*rates.values(), *(_rate_of(captures[0]) for captures in measured)]
        names = [entry.recording.name for entry in entries]
        return cls(
            receivers=list(index.receivers),
            receiver_mark=receiver_mark(names, index.receivers[0]) if index.receivers[1:] else "",
            layouts=[[one for i, one in enumerate(row) if one not in row[:i]] for row in layouts],
            rate=float(np.median([rates[position] for position in trained])),
            rate_range=[float(min(all_rates)), float(max(all_rates))],
            untimed_rate=next(untimed, None),
            seconds=float(np.median([entry.seconds for entry in entries])),
            read_options=dict(index.read_options),
            trimmed=index.trimmed,
            values=[ValueRange.of(captures) for captures in zip(*measured, strict=True)],
            window=index.window,
        )

    @property
    def lowest_rate(self) -> float:
        """The rate below which too much fast motion is lost for the model to be of use.

        Human motion shows below about 50 Hz, so a model of fast captures can spare more packets.
        """
        low = self.rate_range[0]
        return 0.99 * max(low / 2, min(0.75 * low, 100))

    def with_weights(self, examples: object, arrays: Mapping[str, Any]) -> "ExpectedInput":
        """Adds the amplitudes' level from a model's `arrays`, where none was recorded."""
        if self.values or not isinstance(examples, Series | Whole | Windows):
            return self
        # Standardisation stores the mean amplitudes. Without it a classical model does, as centre.
        level = float(np.mean(arrays["mean"]) or np.mean(arrays.get("network/centre", 0)))
        values = ValueRange(levels=[level / 2, level, 2 * level] if level > 0 else None)
        return dataclasses.replace(self, values=[values] * len(self.receivers))

    def conform(self, captures: Sequence[Capture], other_hardware: bool = False) -> list[Capture]:
        """One recording's captures without gaps, and with the layout, scale and rate of training.

        A recording of the training data comes back as it is.
        """
        if len(captures) != len(self.receivers):
            wanted = (
                f"receivers {', '.join(self.receivers)}" if self.receivers[1:] else "a receiver"
            )
            raise InputError(
                f"the model takes {len(self.receivers)} file(s) a recording, from {wanted}, and "
                f"this recording has {len(captures)}. Give one file for each receiver."
            )
        values = self.values or [ValueRange()] * len(captures)
        fitted = []
        for capture, layouts, value_range in zip(captures, self.layouts, values, strict=True):
            is_linear = np.iscomplexobj(capture.csi)
            capture = _in_layout(continuous(capture), layouts, other_hardware)
            if capture.quantity == "channel" and not other_hardware:
                capture = value_range.conform(capture, is_linear)
            fitted.append(capture)
        rate = _rate_of(fitted[0])
        if rate < self.lowest_rate:
            raise InputError(
                f"{_against(rate, self.rate)}. Below {self.lowest_rate:.3g} its labels would be "
                "unreliable. Check `rate=` and `time_unit=`, record faster, or train at this rate."
            )
        return fitted if self._is_usual(rate) else [_at_rate(one, self.rate) for one in fitted]

    def cautions(self, capture: Capture) -> Iterator[str]:
        """Why the label of a recording that starts with `capture` deserves less trust."""
        capture = continuous(capture)
        rate, seconds = _rate_of(capture), capture.times[-1]
        if rate < self.rate and not self._is_usual(rate):
            yield f"{_against(rate, self.rate)}. Resampling cannot bring back fast motion."
        if not 1 / _USUAL_LENGTH_WITHIN < seconds / self.seconds < _USUAL_LENGTH_WITHIN:
            remedy = " For several movements, ask for events." if seconds > self.seconds else ""
            yield f"it lasts {seconds:.1f} s, and a training recording {self.seconds:.1f}.{remedy}"

    def _is_usual(self, rate: float) -> bool:
        low, high = self.rate_range
        return low / _SAME_RATE_WITHIN <= rate <= high * _SAME_RATE_WITHIN


def mean_rate(packets: int, seconds: float) -> float:
    return (packets - 1) / seconds


def _rate_of(capture: Capture) -> float:
    return mean_rate(len(capture.csi), capture.times[-1])


def _against(rate: float, trained: float) -> str:
    return f"it has {rate:.3g} packets a second, and the model was trained on {trained:.4g}"


def _in_layout(capture: Capture, layouts: Sequence[CaptureKind], other_hardware: bool) -> Capture:
    if any(layout.holds(capture) for layout in layouts):
        return capture
    for layout in layouts:
        if fitted := layout.taken_from(capture):
            return fitted
    if other_hardware:
        return capture
    trained = " or ".join(f"({layout.kind})" for layout in layouts)
    raise InputError(
        f"it holds ({describe_kind(capture)}), and the model was trained on {trained}. "
        "Record as for training, train on captures like this one, or try anyway with "
        "`other_hardware=True`."
    )


def _at_rate(capture: Capture, rate: float) -> Capture:
    """The packets that a recorder at `rate` would have caught: the nearest to each of its times.

    They are not filtered, since the recordings of training hold the same aliases and noise.
    """
    times = capture.times
    grid = np.linspace(0, times[-1], max(2, round(times[-1] * rate) + 1))
    nearest = np.interp(grid, times, np.arange(len(times))).round().astype(np.intp)
    return dataclasses.replace(take(capture, nearest), timestamps=grid)
