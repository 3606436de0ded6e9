"""Reads recordings on all cores. Each batch of one person's recordings becomes one shard."""

import collections
import contextlib
import dataclasses
import hashlib
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.captures.kind import describe_kind
from csijax.captures.timing import check_duration, cut, with_rate
from csijax.datasets.duplicates.sketches import sketch
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.labels.plan import Planned
from csijax.datasets.loading import read_below
from csijax.datasets.storage import records
from csijax.datasets.storage.index import Entry
from csijax.datasets.storage.shards import write_shard
from csijax.errors import InputError
from csijax.signals.activity import trim

MAX_RECORDING_BYTES = 2**30  # A protocol buffer ends at twice this.
_MIN_BATCH_BYTES = 4 * 2**20
_TARGET_BATCHES = 256
_BYTES_PER_OPEN = 2**15  # Opening a file takes about as long as parsing this much.
_BYTES_PER_WORKER = 16 * 2**20  # Less is read before a process has started.


@dataclasses.dataclass(frozen=True)
class Job:
    """What all batches share. With no `folder` they are read but not written."""

    source: Path
    folder: Path | None
    rate: float | None
    options: Mapping[str, Any]
    trim: bool = False


@dataclasses.dataclass(frozen=True)
class Stored:
    """A recording that was read.

    Attributes:
        entry: Its line in the index.
        origins: The digest of each whole capture that it came from.
        signature: A digest of its values, subcarriers and times.
        sketch: That of its first receiver.
        is_cut: Whether trimming took packets from it.
    """

    entry: Entry
    origins: Sequence[str]
    signature: str
    sketch: np.ndarray
    is_cut: bool


@dataclasses.dataclass
class Outcome:
    """What became of some planned recordings.

    Attributes:
        stored: Those that were read.
        unused: The reason why each other file or segment was left out.
        dropped: For each file that lost packets, their number by reason.
        without_rate: The files that were given the assumed rate.
    """

    stored: list[Stored] = dataclasses.field(default_factory=list)
    unused: dict[str, str] = dataclasses.field(default_factory=dict)
    dropped: dict[str, Mapping[str, int]] = dataclasses.field(default_factory=dict)
    without_rate: set[str] = dataclasses.field(default_factory=set)


def read_all(job: Job, recordings: Sequence[Planned]) -> Outcome:
    """Reads `recordings`. Neither their order nor the shards depend on the number of cores."""
    # joblib starts fresh interpreters, which is safe beside JAX and never reruns a user's script.
    import joblib
    from tqdm import tqdm

    costs = _costs(job.source, recordings)
    batches = list(_batches(recordings, costs))
    workers = min(joblib.cpu_count(), len(batches), sum(costs) // _BYTES_PER_WORKER)
    parallel = joblib.Parallel(
        max(workers, 1), return_as="generator", batch_size=1, idle_worker_timeout=5
    )
    outcomes = parallel(
        joblib.delayed(_read_batch)(job, batch, f"{number}.shard")
        for number, batch in enumerate(batches)
    )
    total = Outcome()
    pause = 0.2 if sys.stderr.isatty() else 10
    progress = tqdm(desc="Reading", total=len(recordings), unit=" recordings", mininterval=pause)
    with contextlib.closing(outcomes), progress, _explaining_killed_workers():
        for batch, outcome in zip(batches, outcomes, strict=True):
            total.stored += outcome.stored
            total.unused |= outcome.unused
            total.dropped |= outcome.dropped
            total.without_rate |= outcome.without_rate
            progress.update(len(batch))
    return total


@contextlib.contextmanager
def _explaining_killed_workers() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise InputError(
            "A reading process was killed, most likely for lack of memory. "
            "Use fewer at once: set LOKY_MAX_CPU_COUNT=1."
        ) from error


def _costs(source: Path, recordings: Sequence[Planned]) -> list[int]:
    """The bytes to read for each recording. Later segments of a capture are free."""
    costs = []
    previous: list[str] = []
    for planned in recordings:
        paths = [file.path for file in planned.files]
        fresh = (path for path in paths if path not in previous)
        costs.append(sum(_BYTES_PER_OPEN + (source / path).stat().st_size for path in fresh))
        previous = paths
    return costs


def _batches(recordings: Sequence[Planned], costs: Sequence[int]) -> Iterator[list[Planned]]:
    size = max(_MIN_BATCH_BYTES, sum(costs) // _TARGET_BATCHES)
    placed = zip(recordings, itertools.accumulate(costs), strict=True)
    for _, batch in itertools.groupby(placed, lambda p: (p[0].recording.subject, p[1] // size)):
        yield [planned for planned, _ in batch]


def _read_batch(job: Job, batch: Sequence[Planned], shard: str) -> Outcome:
    reader = _BatchReader(job, shard)
    encoded = (
        records.encode(planned.recording, captures)
        for planned in batch
        if (captures := reader.read(planned))
    )
    if job.folder is None:
        collections.deque(encoded, maxlen=0)
    else:
        write_shard(job.folder / shard, encoded)
    return reader.outcome


@dataclasses.dataclass(frozen=True)
class _Whole:
    capture: Capture
    digest: str


class _BatchReader:
    """Reads one recording after another, keeping only the latest files for further segments."""

    def __init__(self, job: Job, shard: str) -> None:
        self.outcome = Outcome()
        self._job = job
        self._shard = shard
        self._latest: dict[str, _Whole | str] = {}

    def read(self, planned: Planned) -> list[Capture]:
        """The captures of `planned`, or none if a file is unusable. Notes the outcome."""
        paths = {file.path for file in planned.files}
        self._latest = {path: self._latest[path] for path in paths & self._latest.keys()}
        captures, wholes = [], []
        for file in planned.files:
            try:
                wholes.append(self._whole(file.path))
                captures.append(self._part(file, wholes[-1].capture, len(planned.files)))
            except InputError as error:
                reason = f"its recording lacks {file.path}"
                self.outcome.unused |= {other.name: reason for other in planned.files}
                self.outcome.unused[file.name] = str(error)
                return []
        packets = len(captures[0].csi)
        if self._job.trim:
            try:
                captures = list(trim(captures))
            except InputError as error:
                self.outcome.unused |= {file.name: str(error) for file in planned.files}
                return []
        digests = [
            whole.digest if capture is whole.capture else _digest([capture.csi])
            for capture, whole in zip(captures, wholes, strict=True)
        ]
        clock = captures[0].timestamps
        entry = Entry(
            planned.recording,
            self._shard,
            position=len(self.outcome.stored),
            digest=hashlib.sha256("".join(digests).encode()).hexdigest(),
            kind=" + ".join(dict.fromkeys(map(describe_kind, captures))),
            packets=len(captures[0].csi),
            seconds=round(float(captures[0].times[-1]), 6),
            started=None if clock is None else float(clock[0]),
        )
        axes = _digest(
            axis for capture in captures for axis in (capture.subcarriers, capture.times)
        )
        origins = [whole.digest for whole in wholes]
        is_cut = entry.packets < packets
        self.outcome.stored.append(
            Stored(entry, origins, entry.digest + axes, sketch(captures[0]), is_cut)
        )
        return captures

    def _whole(self, path: str) -> _Whole:
        if path not in self._latest:
            try:
                capture = read_below(self._job.source, path, self._job.options)
            except InputError as error:
                self._latest[path] = str(error)
            else:
                capture, is_assumed = with_rate(capture, self._job.rate)
                self._latest[path] = _Whole(capture, _digest([capture.csi]))
                if is_assumed:
                    self.outcome.without_rate.add(path)
                if capture.dropped:
                    self.outcome.dropped[path] = capture.dropped
        whole = self._latest[path]
        if isinstance(whole, str):
            raise InputError(whole)
        return whole

    def _part(self, file: LabelledFile, capture: Capture, receivers: int) -> Capture:
        if file.span:
            if file.path in self.outcome.without_rate:
                raise InputError("it has no timestamps, so cutting it in seconds needs --rate")
            capture = cut(capture, file.span)
        check_duration(capture)
        if capture.csi.nbytes * receivers > MAX_RECORDING_BYTES:
            raise InputError(
                f"a recording holds up to {MAX_RECORDING_BYTES >> 20} MiB of values; "
                "cut it into segments with --manifest"
            )
        return capture


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
