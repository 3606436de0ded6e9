"""Reads a split from another tool's table of recording and split, or from a finished run."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from csijax.auditing.placements import TEST, TRAIN, VALIDATION, Assignment, PlacedRecording, Sides
from csijax.captures.timing import Span, split_segment
from csijax.datasets import Dataset, Recording
from csijax.datasets.labels.paths import Paths
from csijax.datasets.labels.typed_table import Schema, read_table
from csijax.datasets.labels.typed_times import take_spans
from csijax.datasets.names import fold as fold_case
from csijax.datasets.selection import select
from csijax.datasets.splits import PART_NAMES
from csijax.errors import InputError
from csijax.files import read_csv
from csijax.scoring.summary import FOLDS_FILE, PREDICTIONS_FILE, Summary, read_summary

_NAME_COLUMNS = ["recording", "path", "file", "filename"]
_SCHEMA = Schema("assignment", [_NAME_COLUMNS, ["split"]], optional=["fold", "start", "end"])
_SIDES = PART_NAMES | dict.fromkeys(["unused", "excluded", "none"], "")
_REMEDY = "Repeat the command that made the run."


def read_assignment(
    path: Path, recordings: Sequence[Recording], unused: Mapping[str, str]
) -> Assignment:
    """The split in `path`. `unused` has the reason why `prepare` left out each other file."""
    table = read_table(path, _SCHEMA)
    column = next(name for name in _NAME_COLUMNS if name in table.columns)
    spans = take_spans(path, table, column)
    if any(clock.kind == "packets" for _, clock in spans.values()):
        raise InputError(
            f"{path} counts packets. Divide those numbers by the packets per second, and head "
            "the columns start and end."
        )
    locator = _Locator(recordings, unused)
    tidied = functools.cache(fold_case)
    folds: dict[str, list[PlacedRecording]] = collections.defaultdict(list)
    for line, row in table.rows.items():
        side = tidied(row["split"])
        if not (side and row[column]):
            blank = column if side else "split"
            raise InputError(f"{path}, line {line} has no {blank}. Fill it in, or delete the row.")
        if side := _SIDES.get(side, side):
            try:
                found = locator.find(row[column], spans[line][0])
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
            folds[tidied(row.get("fold", ""))] += [PlacedRecording(r, side, w) for r, w in found]
    separate = _separate_folds(folds)
    for sides in separate:
        if len(sides.names) < 2:
            where = f"{path}, fold {sides.name}," if sides.name else str(path)
            raise InputError(
                f"{where} has {f'only {min(sides.names)} rows' if sides.names else 'no usable row'}"
                ". List the recordings of every side, with train or test in the column split."
            )
    return Assignment(
        _describe(path, separate, len(recordings)), separate, unchecked=locator.unchecked
    )


def _separate_folds(folds: Mapping[str, Sequence[PlacedRecording]]) -> list[Sides]:
    """Folds are splits of their own only if they place the same things again.

    Otherwise the column merely numbers the parts of one split, and would hide its leaks.
    """
    placed = [{(row.recording.name, row.window) for row in fold} for fold in folds.values()]
    if len(set().union(*placed)) == sum(map(len, placed)):
        return [Sides("", [placement for fold in folds.values() for placement in fold])]
    # A test set that is held out of every fold has no fold of its own.
    common = folds.get("", [])
    return [Sides(name, [*rows, *common]) for name, rows in folds.items() if name]


def _describe(path: Path, folds: Sequence[Sides], total: int) -> str:
    placed = len({name for sides in folds for name in sides.by_recording})
    if len(folds) > 1:
        parts = f"{len(folds)} folds"
    else:
        sides_of = folds[0].by_recording.values()
        counts = collections.Counter(side for sides in sides_of for side in sides)
        parts = ", ".join(f"{side} {count:,}" for side, count in sorted(counts.items()))
    return f"{path} places {placed:,} of the {total:,} recordings: {parts}."


class _Locator:
    """Finds the recordings that the rows of a table name, and notes those that are unusable."""

    def __init__(self, recordings: Sequence[Recording], unused: Mapping[str, str]) -> None:
        self.unchecked: dict[str, str] = {}
        self._unused = unused
        self._by_path: dict[str, dict[Span | None, Recording]] = collections.defaultdict(dict)
        for recording in recordings:
            path, span = split_segment(recording.name)
            self._by_path[path][span] = recording
        self._paths = Paths([*self._by_path, *(split_segment(name)[0] for name in unused)])
        self._file = functools.cache(self._find_file)

    def find(self, typed: str, window: Span | None) -> list[tuple[Recording, Span | None]]:
        """The recordings that a row means, each with its window. An unusable file has none."""
        path, span = self._file(typed)
        parts = self._by_path.get(path, {})
        if span in parts:
            return [(parts[span], window)]
        name = f"{path}#{span}" if span else path
        if name in self._unused or not parts:
            self.unchecked[name] = self._unused.get(name, "none of its segments could be used")
            return []
        # The row cuts the file in another way than the dataset does.
        if span and window:
            window = Span(span.start + window.start, span.start + window.end)
        window = window or span
        found = [
            (recording, window)
            for part, recording in parts.items()
            if not (part and window) or (part.start < window.end and window.start < part.end)
        ]
        if not found:
            raise InputError(
                f"{window} lies in no segment of {path}. Give seconds from the file's first "
                f"packet, or name the segment, such as {next(iter(parts.values())).name}."
            )
        return found

    def _find_file(self, typed: str) -> tuple[str, Span | None]:
        path, span = split_segment(typed)
        found = self._paths.find(path)
        found = [known for known in found if known in self._by_path] or found
        if len(found) > 1:
            raise InputError(
                f"{typed!r} could be {found[0]} or {found[1]}. Give its whole path below SOURCE."
            )
        if not found:
            raise InputError(
                f"the dataset has no recording {typed!r}. Give its path below SOURCE, such as "
                f"{next(iter(self._by_path))!r} (of several receivers, the first), "
                "or delete the row."
            )
        return found[0], span


def read_run_split(run: Path, dataset: Dataset) -> Assignment:
    """Reads which recordings were in which part of each of a run's folds."""
    summary = read_summary(run)
    if summary.data_fingerprint != dataset.fingerprint:
        raise InputError(
            f"{run} is a run on other data than {dataset.name}. Give its own `data=`, or a "
            "`workdir=` that holds no run."
        )
    if (run / FOLDS_FILE).exists():
        rows = read_csv(run / FOLDS_FILE, ["recording", "fold", "split"], _REMEDY)
    else:
        rows = list(_members_in_version_1(run, summary, dataset))
    recordings = {recording.name: recording for recording in dataset.recordings}
    placements = collections.defaultdict(list)
    for row in rows:
        if row["recording"] not in recordings:
            raise InputError(f"{run / FOLDS_FILE} was changed. {_REMEDY}")
        placements[row["fold"]].append(PlacedRecording(recordings[row["recording"]], row["split"]))
    folds = [Sides(fold if len(placements) > 1 else "", each) for fold, each in placements.items()]
    description = f"The run {run} was split by {summary.split}, in {len(folds)} fold(s)."
    held_out = [] if summary.leaky else summary.held_out
    return Assignment(description, folds, held_out=held_out, target=summary.target)


def _members_in_version_1(
    run: Path, summary: Summary, dataset: Dataset
) -> Iterator[dict[str, str]]:
    """Version 1 lists only the people that it trained on, and the recordings that it scored."""
    rows = read_csv(run / PREDICTIONS_FILE, ["recording", "fold"], _REMEDY)
    chosen = [dataset.recordings[row] for row in select(dataset.recordings, summary.select)]
    for fold in summary.folds:
        tested = {row["recording"] for row in rows if row["fold"] == str(fold.fold)}
        sides = dict.fromkeys(fold.validation, VALIDATION) | dict.fromkeys(fold.train, TRAIN)
        for recording in chosen:
            is_held_out = any(
                recording.fields[f] in values for f, values in fold.test_values.items()
            )
            is_copy = recording.name in summary.left_out and recording.subject in fold.test
            side = None if is_held_out or is_copy else sides.get(recording.subject)
            if side := TEST if recording.name in tested else side:
                yield {"recording": recording.name, "fold": str(fold.fold), "split": side}
