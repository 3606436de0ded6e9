"""Reads recordings on all cores. Each batch of one person's recordings becomes one shard."""

import contextlib
import dataclasses
import itertools
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import Capture, ReadOptions, read
from csijax.captures.kind import describe_kind
from csijax.captures.options import check_option_names
from csijax.captures.timing import check_duration, check_rate, continuous, with_rate
from csijax.datasets.duplicates.sketches import sketch
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.labels.packet_labels import read_packet_labels
from csijax.datasets.labels.plan import Planned
from csijax.datasets.quality import choose_segments, measure_quality, with_checks
from csijax.datasets.recording import Recording
from csijax.datasets.segments import OutsideCapture, Segment, Timeline, divide
from csijax.datasets.stacked import Arrays
from csijax.datasets.storage import records
from csijax.datasets.storage.index import Entry, digest_of, digest_of_values
from csijax.datasets.storage.shards import write_shard
from csijax.errors import InputError, require_positive

MAX_RECORDING_BYTES = 2**30  # A protocol buffer ends at twice this.
_MIN_BATCH_BYTES = 4 * 2**20
_TARGET_BATCHES = 256
_BYTES_PER_OPEN = 2**15  # Opening a file takes about as long as parsing this much.
_BYTES_PER_WORKER = 16 * 2**20  # Less is read before a process has started.


@dataclasses.dataclass(frozen=True)
class ReadSettings:
    """The arguments of `prepare` that all batches share. With no `folder`, none is written."""

    source: Path | Arrays
    folder: Path | None = None
    rate: float | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    window: float | None = None
    trim: bool = False

    def __post_init__(self) -> None:
        check_rate(self.rate)
        require_positive(self, "window")
        # A bad option is one error, not one for each file.
        check_option_names(self.options)
        ReadOptions(**self.options)
        if self.window and self.trim:
            raise InputError("Give only one of `window=` and `trim=True`.")

    @property
    def name(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else self.source.name

    def read(self, path: str) -> Capture:
        """Reads a file. An error gives only the reason, so it is the same wherever that lies."""
        if isinstance(self.source, Arrays):
            return self.source.capture(path)
        full = self.source / path
        try:
            return read(full, **self.options)
        except InputError as error:
            reason = str(error).removeprefix(str(full)).lstrip(":, ")
            raise InputError(reason.replace(str(full), path)) from error


@dataclasses.dataclass
class Outcome:
    """What became of some planned recordings.

    Attributes:
        entries: Those that were read.
        sketches: Each one's sketch, by its digest.
        trimmed: The names of those that trimming took packets from.
        unused: The reason why each other file or segment was left out.
        placed: For each segment of a manifest, whether it could be placed within its capture.
        dropped: For each file, how many packets its reader left out, by reason.
        notes: For each file, what its reader repaired or inferred.
        without_rate: The files that were given the assumed rate.
    """

    entries: list[Entry] = dataclasses.field(default_factory=list)
    sketches: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    trimmed: set[str] = dataclasses.field(default_factory=set)
    unused: dict[str, str] = dataclasses.field(default_factory=dict)
    placed: dict[str, bool] = dataclasses.field(default_factory=dict)
    dropped: dict[str, Mapping[str, int]] = dataclasses.field(default_factory=dict)
    notes: dict[str, Mapping[str, int]] = dataclasses.field(default_factory=dict)
    without_rate: set[str] = dataclasses.field(default_factory=set)

    def add(self, other: "Outcome") -> None:
        for name, mine in vars(self).items():
            (mine.extend if isinstance(mine, list) else mine.update)(getattr(other, name))


def read_all(settings: ReadSettings, recordings: Sequence[Planned]) -> Outcome:
    """Reads `recordings`. Neither their order nor the shards depend on the number of cores."""
    total, recordings = Outcome(), with_checks(recordings)
    if isinstance(settings.source, Arrays) or not recordings:
        for number, batch in enumerate(_batches(recordings, [0] * len(recordings))):
            total.add(_read_batch(settings, batch, number))
        return total
    # joblib starts fresh interpreters, which is safe beside JAX and never reruns a user's script.
    import joblib
    from tqdm import tqdm

    costs = _costs(settings.source, recordings)
    batches = list(_batches(recordings, costs))
    workers = min(joblib.cpu_count(), len(batches), sum(costs) // _BYTES_PER_WORKER)
    parallel = joblib.Parallel(
        max(workers, 1),
        return_as="generator",
        batch_size=1,
        idle_worker_timeout=5,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    )
    outcomes = parallel(
        joblib.delayed(_read_batch)(settings, batch, number) for number, batch in enumerate(batches)
    )
    pause = 0.2 if sys.stderr.isatty() else 10
    progress = tqdm(desc="Reading", total=len(recordings), unit=" recordings", mininterval=pause)
    try:
        with contextlib.closing(outcomes), progress:
            for batch, outcome in zip(batches, outcomes, strict=True):
                total.add(outcome)
                progress.update(len(batch))
    except BrokenExecutor as error:
        raise InputError(
            "A reading process was killed, most likely for lack of memory. "
            "Use fewer at once: set LOKY_MAX_CPU_COUNT=1."
        ) from error
    return total


def _exit_with_parent(parent: int) -> None:
    """Ends this worker when `parent` has died, which after SIGKILL cannot end it itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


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


def _read_batch(settings: ReadSettings, batch: Sequence[Planned], number: int) -> Outcome:
    shard = f"{number}.shard"
    reader = _BatchReader(settings, shard)
    recordings = itertools.chain.from_iterable(map(reader.read, batch))
    if settings.folder is None:
        for _ in recordings:
            pass
    else:
        write_shard(settings.folder / shard, itertools.starmap(records.encode, recordings))
    return reader.outcome


class _BatchReader:
    """Reads one recording after another, keeping only the latest files for further segments."""

    def __init__(self, settings: ReadSettings, shard: str) -> None:
        self.outcome = Outcome()
        self._settings = settings
        self._shard = shard
        self._latest: dict[str, Timeline | str] = {}

    def read(self, planned: Planned) -> Iterator[tuple[Entry, Sequence[Capture]]]:
        """The recordings that `planned` gives: itself, or its runs of labels, or its windows."""
        paths = {file.path for file in planned.files}
        self._latest = {path: self._latest[path] for path in paths & self._latest.keys()}
        timelines, spans = [], []
        try:
            for file in planned.files:
                timelines.append(self._timeline(file.path))
                spans.append(timelines[-1].locate(file))
                if file.span:
                    self.outcome.placed[file.name] = True
            file = planned.files[0]
            labels = self._packet_labels(file, timelines[0].capture)
            whole = Segment(planned.recording.label, spans)
            segments = divide(whole, timelines[0], labels, self._settings.window)
        except InputError as error:
            reason = f"its recording lacks {file.path}"
            self.outcome.unused |= {other.name: reason for other in planned.files}
            self.outcome.unused[file.name] = str(error)
            if isinstance(error, OutsideCapture):
                self.outcome.placed[file.name] = False
            return
        checked = choose_segments([segment.label for segment in segments], planned.checks)
        for number, segment in enumerate(segments):
            recording = dataclasses.replace(
                planned.recording, name=segment.name(file.path), label=segment.label
            )
            try:
                yield self._cut(recording, segment, timelines, number in checked)
            except InputError as error:
                for receiver, other in enumerate(planned.files):
                    self.outcome.unused[segment.name(other.path, receiver)] = str(error)

    def _timeline(self, path: str) -> Timeline:
        if path not in self._latest:
            try:
                capture, is_assumed = with_rate(self._settings.read(path), self._settings.rate)
                self._latest[path] = loaded = Timeline(capture, is_assumed)
            except InputError as error:
                self._latest[path] = str(error)
            else:
                self.outcome.dropped[path] = capture.dropped
                self.outcome.notes[path] = loaded.notes
                if is_assumed:
                    self.outcome.without_rate.add(path)
        timeline = self._latest[path]
        if isinstance(timeline, str):
            raise InputError(timeline)
        return timeline

    def _packet_labels(self, file: LabelledFile, capture: Capture) -> np.ndarray | None:
        if file.label_file:
            return read_packet_labels(Path(self._settings.name, file.label_file))
        if self._settings.options.get("label_column") is not None and capture.labels is None:
            raise InputError("its format has no column of labels")
        return capture.labels

    def _cut(
        self,
        recording: Recording,
        segment: Segment,
        timelines: Sequence[Timeline],
        is_checked: bool,
    ) -> tuple[Entry, Sequence[Capture]]:
        captures: Sequence[Capture] = [
            timeline.cut(span) for timeline, span in zip(timelines, segment.spans, strict=True)
        ]
        for capture in captures:
            check_duration(capture)
        if sum(capture.csi.nbytes for capture in captures) > MAX_RECORDING_BYTES:
            raise InputError(
                f"a recording holds up to {MAX_RECORDING_BYTES >> 20} MiB of values; "
                "cut it into shorter ones with `window=`"
            )
        if self._settings.trim:
            from csijax.signals.activity import trim

            packets = len(captures[0].csi)
            captures = trim(captures)
            if len(captures[0].csi) < packets:
                self.outcome.trimmed.add(recording.name)
        # The packets are stored as recorded, but described as every recipe will see them.
        usable = [continuous(capture) for capture in captures]
        seconds = [float(capture.times[-1]) for capture in usable]
        if self._settings.window and min(seconds) < self._settings.window / 2:
            raise InputError("its packets fill less than half of a window")
        digests = [
            timeline.digest if capture is timeline.capture else digest_of([capture.csi])
            for capture, timeline in zip(captures, timelines, strict=True)
        ]
        clock = None if captures[0].timestamps is None else usable[0].timestamps
        entry = Entry(
            recording,
            self._shard,
            position=len(self.outcome.entries),
            digest=digest_of_values(digests),
            kind=" + ".join(dict.fromkeys(map(describe_kind, captures))),
            packets=len(usable[0].csi),
            seconds=round(seconds[0], 6),
            started=None if clock is None else float(clock[0]),
            axes=digest_of(a for capture in captures for a in (capture.subcarriers, capture.times)),
            origins=[timeline.digest[:24] for timeline in timelines],
            lost=None if clock is None else round(float(captures[0].times[-1]) - seconds[0], 6),
            quality=measure_quality(usable) if is_checked else None,
        )
        self.outcome.entries.append(entry)
        self.outcome.sketches[entry.digest] = sketch(captures[0])
        return entry, captures
