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

import numpy as np

from csijax.captures import Capture
from csijax.captures.kind import describe_kind
from csijax.captures.timing import check_duration, continuous, with_rate
from csijax.datasets.duplicates.sketches import sketch
from csijax.datasets.labels.grouping import Files, recording_of
from csijax.datasets.labels.packet_labels import read_packet_labels
from csijax.datasets.labels.segments import CaptureTimeline, OutsideCapture, label_runs, windows
from csijax.datasets.quality import balanced_sample, measure_quality, plan_checks
from csijax.datasets.recording import Recording
from csijax.datasets.source import Source
from csijax.datasets.stacked import Arrays
from csijax.datasets.storage import records
from csijax.datasets.storage.index import Entry, digest_of, digest_of_values
from csijax.datasets.storage.shards import write_shard
from csijax.errors import InputError

MAX_RECORDING_BYTES = 2**30  # A protocol buffer ends at twice this.
_MIN_BATCH_BYTES = 4 * 2**20
_TARGET_BATCHES = 256
_BYTES_PER_OPEN = 2**15  # Opening a file takes about as long as parsing this much.
_BYTES_PER_WORKER = 16 * 2**20  # Less is read before a process has started.


@dataclasses.dataclass
class Outcome:
    """The result of reading some recordings.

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


def read_all(source: Source, recordings: Sequence[Files], folder: Path | None) -> Outcome:
    """Reads `recordings`, and writes shards to any `folder`, alike on any number of cores."""
    checks = plan_checks([recording_of(files) for files in recordings])
    total = Outcome()
    if isinstance(source.location, Arrays) or not recordings:
        for number, batch in enumerate(_batches(recordings, [0] * len(recordings))):
            total.add(_read_batch(source, checks, folder, batch, number))
        return total
    # joblib starts fresh interpreters, which is safe beside JAX and never reruns a user's script.
    import joblib
    from tqdm import tqdm

    costs = _costs(source.location, recordings)
    # Workers outlive a call, and so may have another working directory.
    source = dataclasses.replace(source, location=source.location.absolute())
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
        joblib.delayed(_read_batch)(source, checks, folder, batch, number)
        for number, batch in enumerate(batches)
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


def _costs(source: Path, recordings: Sequence[Files]) -> list[int]:
    """The bytes to read for each recording. Later segments of a capture are free."""
    costs = []
    previous: list[str] = []
    for files in recordings:
        paths = [file.path for file in files]
        fresh = (path for path in paths if path not in previous)
        costs.append(sum(_BYTES_PER_OPEN + (source / path).stat().st_size for path in fresh))
        previous = paths
    return costs


def _batches(recordings: Sequence[Files], costs: Sequence[int]) -> Iterator[list[Files]]:
    size = max(_MIN_BATCH_BYTES, sum(costs) // _TARGET_BATCHES)
    shards = [
        (files[0].fields["subject"], read // size)
        for files, read in zip(recordings, itertools.accumulate(costs), strict=True)
    ]
    for _, positions in itertools.groupby(range(len(shards)), shards.__getitem__):
        yield [recordings[position] for position in positions]


def _read_batch(
    source: Source, checks: Mapping[str, int], folder: Path | None, batch: list[Files], number: int
) -> Outcome:
    reader = _BatchReader(source, f"{number}.shard")
    recordings = (
        part for files in batch for part in reader.read(files, checks.get(files[0].name, 0))
    )
    if folder is None:
        for _ in recordings:
            pass
    else:
        write_shard(folder / reader.shard, itertools.starmap(records.encode, recordings))
    return reader.outcome


class _BatchReader:
    """Reads one recording after another, keeping only the latest files for further segments."""

    def __init__(self, source: Source, shard: str) -> None:
        self.outcome = Outcome()
        self.shard = shard
        self._source = source
        self._latest: dict[str, CaptureTimeline | str] = {}

    def read(self, files: Files, checks: int) -> Iterator[tuple[Entry, Sequence[Capture]]]:
        """Yields the recording in `files`, or its runs of one label, or its windows."""
        paths = {file.path for file in files}
        self._latest = {path: self._latest[path] for path in paths & self._latest.keys()}
        timelines, located, labels = [], [], []
        try:
            for file in files:
                timelines.append(self._timeline(file.path))
                located.append(dataclasses.replace(file, span=timelines[-1].locate(file)))
                if file.span:
                    self.outcome.placed[file.name] = True
                if not file.label_file:
                    labels.append(timelines[-1].capture.labels)
                elif file is files[0] or file.label_file != files[0].label_file:
                    labels.append(
                        read_packet_labels(Path(str(self._source.location), file.label_file))
                    )
                else:  # A file that the receivers share counts the packets of the first.
                    labels.append(None)
            file = files[0]
            if self._source.label_column is not None and labels[0] is None:
                raise InputError("its format has no column of labels")
            parts = [located] if labels[0] is None else label_runs(located, timelines, labels)
            if seconds := self._source.window:
                parts = [each for part in parts for each in windows(part, timelines[0], seconds)]
        except InputError as error:
            reason = f"its recording lacks {file.path}"
            self.outcome.unused |= {other.name: reason for other in files}
            self.outcome.unused[file.name] = str(error)
            if isinstance(error, OutsideCapture):
                self.outcome.placed[file.name] = False
            return
        recordings = [recording_of(part) for part in parts]
        checked = balanced_sample(recordings, checks) if checks else set()
        for part, recording in zip(parts, recordings, strict=True):
            try:
                yield self._cut(recording, part, timelines, recording.name in checked)
            except InputError as error:
                self.outcome.unused |= {file.name: str(error) for file in part}

    def _timeline(self, path: str) -> CaptureTimeline:
        if path not in self._latest:
            try:
                capture, is_assumed = with_rate(self._source.read(path), self._source.rate)
                self._latest[path] = loaded = CaptureTimeline(capture, is_assumed)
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

    def _cut(
        self,
        recording: Recording,
        files: Files,
        timelines: Sequence[CaptureTimeline],
        is_checked: bool,
    ) -> tuple[Entry, Sequence[Capture]]:
        captures: Sequence[Capture] = [
            timeline.cut(file.span) for timeline, file in zip(timelines, files, strict=True)
        ]
        for capture in captures:
            check_duration(capture)
        if sum(capture.csi.nbytes for capture in captures) > MAX_RECORDING_BYTES:
            raise InputError(
                f"a recording holds up to {MAX_RECORDING_BYTES >> 20} MiB of values; "
                "cut it into shorter ones with `window=`"
            )
        if self._source.trim:
            from csijax.signals.activity import trim

            packets = len(captures[0].csi)
            captures = trim(captures)
            if len(captures[0].csi) < packets:
                self.outcome.trimmed.add(recording.name)
        # The packets are stored as recorded, but described as every recipe will see them.
        usable = [continuous(capture) for capture in captures]
        seconds = [float(capture.times[-1]) for capture in usable]
        if self._source.window and min(seconds) < self._source.window / 2:
            raise InputError("its packets fill less than half of a window")
        digests = [
            timeline.digest if capture is timeline.capture else digest_of([capture.csi])
            for capture, timeline in zip(captures, timelines, strict=True)
        ]
        clock = None if captures[0].timestamps is None else usable[0].timestamps
        entry = Entry(
            recording,
            self.shard,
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
