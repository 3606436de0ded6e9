"""The captures that a model was trained on, and fitting new ones to that."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.junk import occupied
from csijax.captures.kind import describe_kind, hardware_of
from csijax.captures.timing import continuous
from csijax.errors import InputError
from csijax.inference.receivers import receiver_mark

if TYPE_CHECKING:
    from csijax.datasets import Dataset

_SAME_RATE_WITHIN = 1.1
_MOST_REPEATS = 20  # of each packet, to reach the rate of training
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
    """A summary of a run's recordings, which a model keeps as `facts["input"]`.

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
        samples = [dataset.load(own[0]) for own in sorted(kinds.values(), key=len, reverse=True)]
        layouts = [list(map(CaptureKind.of, captures)) for captures in zip(*samples, strict=True)]
        untimed = (own.rate for captures in samples for own in captures if own.timestamps is None)
        rates = {i: mean_rate(index.entries[i].packets, index.entries[i].seconds) for i in accepted}
        names = [entry.recording.name for entry in entries]
        return cls(
            receivers=list(index.receivers),
            receiver_mark=receiver_mark(names, index.receivers[0]) if index.receivers[1:] else "",
            layouts=[[one for i, one in enumerate(own) if one not in own[:i]] for own in layouts],
            rate=float(np.median([rates[position] for position in trained])),
            rate_range=[min(rates.values()), max(rates.values())],
            untimed_rate=next(untimed, None),
            seconds=float(np.median([entry.seconds for entry in entries])),
            read_options=dict(index.read_options),
            trimmed=index.trimmed,
        )

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> "ExpectedInput":
        layouts = [[CaptureKind(**layout) for layout in own] for own in facts["layouts"]]
        return cls(**{**facts, "layouts": layouts})

    def conform(self, captures: Sequence[Capture], other_hardware: bool = False) -> list[Capture]:
        """One recording's captures with the layout and rate of training.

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
        fitted = [
            _in_layout(continuous(capture), layouts, other_hardware)
            for capture, layouts in zip(captures, self.layouts, strict=True)
        ]
        if self._is_usual(_rate_of(fitted[0])):
            return fitted
        return [_at_rate(capture, self.rate) for capture in fitted]

    def cautions(self, capture: Capture) -> Iterator[str]:
        """Why the label of a recording that starts with `capture` deserves less trust."""
        capture = continuous(capture)
        rate, seconds = _rate_of(capture), capture.times[-1]
        if rate < self.rate and not self._is_usual(rate):
            yield f"{_against(rate, self.rate)}. Resampling cannot bring back fast motion."
        if not 1 / _USUAL_LENGTH_WITHIN < seconds / self.seconds < _USUAL_LENGTH_WITHIN:
            remedy = " For several movements use --events." if seconds > self.seconds else ""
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
        "Record as for training, or train on captures like this one. --other_hardware tries anyway."
    )


def _at_rate(capture: Capture, rate: float) -> Capture:
    """The packets that a recorder at `rate` would have caught: the nearest to each of its times."""
    if _rate_of(capture) * _MOST_REPEATS < rate:
        raise InputError(
            f"{_against(_rate_of(capture), rate)}. Check --rate and --time_unit, and look for long "
            "gaps with `csijax inspect`."
        )
    times = capture.times
    grid = np.linspace(0, times[-1], max(2, round(times[-1] * rate) + 1))
    nearest = np.interp(grid, times, np.arange(len(times))).round().astype(np.intp)
    return dataclasses.replace(capture, csi=capture.csi[nearest], timestamps=grid, estimated=None)
