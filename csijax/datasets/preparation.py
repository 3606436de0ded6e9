"""From a folder of captures to a prepared dataset."""

import collections
import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from csijax.captures import ReadOptions
from csijax.captures.timing import ASSUMED_RATE, check_rate
from csijax.datasets.dataset import Dataset
from csijax.datasets.duplicates.identical import drop_copies, link_captures
from csijax.datasets.duplicates.sketches import Sketches, write_sketches
from csijax.datasets.labels.labelling import Labelling
from csijax.datasets.labels.listing import SIMULATED_MARK, Listing
from csijax.datasets.labels.plan import make_plan
from csijax.datasets.notes import describe_unused, notes
from csijax.datasets.reading import Job, Outcome, Stored, read_all
from csijax.datasets.storage import shards
from csijax.datasets.storage.index import Entry, Index, write_index
from csijax.datasets.storage.staging import staged
from csijax.errors import InputError

_logger = logging.getLogger(__name__)


def prepare(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    rate: float | None = None,
    trim: bool = False,
    **options: Any,
) -> Dataset:
    """Stores the captures below `source` as a TFDS dataset with one split per person.

    Files that cannot be used are logged, and listed in the result's `index.unused`.

    Args:
        source: The folder of captures.
        out: A new or empty folder, or a prepared dataset to replace.
        dataset: The name of a known layout, such as "wiar".
        pattern: Or a path with fields, such as "{label}/user_{subject}_*.csv".
        manifest: Or a table of path, subject and label.
        rate: Packets per second in files that have no timestamps.
        trim: Cut each recording to its strongest movement. One without any stays whole.
        **options: Passed to `csijax.read` for every file.
    """
    labelling = Labelling(dataset, pattern, None if manifest is None else Path(manifest))
    if not labelling.is_given:
        raise InputError(
            "Say who did what in each file with --dataset NAME, --pattern PATTERN "
            "(such as '{subject}/{label}_*.dat') or --manifest FILE."
        )
    job = _job(Path(source), labelling, rate, options)
    listing = labelling.list_files(Path(source))
    with staged(Path(out)) as stage:
        index, stored = _read(dataclasses.replace(job, folder=stage, trim=trim), listing)
        for note in notes(index):
            _logger.warning(note)
        if notes(index) != notes(index, limit=None):
            _logger.warning("`csijax inspect %s` lists them all.", out)
        entries = _finish_shards(stage, index, stored)
        sketches = {item.entry.digest: item.sketch for item in stored}
        write_sketches(stage, Sketches.of(sketches[entry.digest] for entry in entries))
        write_index(stage, dataclasses.replace(index, entries=entries))
    return Dataset(out)


def survey(source: Path, labelling: Labelling, rate: float | None, **options: Any) -> Index:
    """What `prepare` would make of `source`, with nothing written."""
    return _read(_job(source, labelling, rate, options), labelling.list_files(source))[0]


def _job(source: Path, labelling: Labelling, rate: float | None, options: dict[str, Any]) -> Job:
    check_rate(rate)
    ReadOptions(**options)  # A bad option is one error, not one for each file.
    # Workers outlive a call, and so may have another working directory.
    return Job(source.absolute(), None, rate or labelling.rate, options)


def _read(job: Job, listing: Listing) -> tuple[Index, Sequence[Stored]]:
    """The index, and all that went into the draft shards, copies included."""
    plan = make_plan(listing)
    outcome = read_all(job, plan.recordings) if plan.recordings else Outcome()
    kept, copies = drop_copies(outcome.stored)
    unused = {**outcome.unused, **plan.unused}
    if not kept:
        reasons = describe_unused(unused, limit=5)
        raise InputError("\n".join([f"{job.source} holds no usable recording.", *reasons]))
    kept = link_captures(kept)
    entries = [item.entry for item in kept]
    _check_names(entries)
    dropped: collections.Counter[str] = collections.Counter()
    for counts in outcome.dropped.values():
        dropped.update(counts)
    index = Index(
        fingerprint=_fingerprint(kept),
        simulated=_is_simulated(job.source, entries),
        assumed_rate=ASSUMED_RATE if outcome.without_rate else None,
        receivers=plan.receivers,
        splits=shards.split_names(dict.fromkeys(entry.recording.subject for entry in entries)),
        entries=entries,
        copies=copies,
        unused=unused,
        companions=listing.companions,
        dropped=dict(dropped.most_common()),
        read_options=job.options,
        trimmed=job.trim,
    )
    if job.trim:
        _logger.info(
            "Trimmed %d of %d recordings. The others hold no movement, or nothing else.",
            *(sum(item.is_cut for item in kept), len(kept)),
        )
    return index, outcome.stored


def _check_names(entries: Sequence[Entry]) -> None:
    name, count = collections.Counter(entry.recording.name for entry in entries).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} is part of {count} recordings. List it once in the manifest.")


def _fingerprint(kept: Sequence[Stored]) -> str:
    digest = hashlib.sha256()
    for item in kept:
        recording = json.dumps(vars(item.entry.recording), sort_keys=True)
        digest.update((recording + item.signature).encode())
    return digest.hexdigest()


def _is_simulated(source: Path, entries: Sequence[Entry]) -> bool:
    folders = {Path(entry.recording.name).parent for entry in entries}
    return any((source / folder / SIMULATED_MARK).exists() for folder in folders)


def _finish_shards(folder: Path, index: Index, stored: Sequence[Stored]) -> list[Entry]:
    """Takes the copies out of the draft shards, and names and describes those for TFDS."""
    written = collections.Counter(item.entry.shard for item in stored)
    drafts: dict[str, dict[str, list[Entry]]] = collections.defaultdict(dict)
    for entry in index.entries:
        drafts[index.splits[entry.recording.subject]].setdefault(entry.shard, []).append(entry)
    entries = []
    for split, contents in drafts.items():
        for number, (draft, kept) in enumerate(contents.items()):
            name = shards.shard_name(split, number, len(contents))
            if len(kept) == written[draft]:
                (folder / draft).rename(folder / name)
            else:
                records = (shards.read_record(folder / draft, entry.position) for entry in kept)
                shards.write_shard(folder / name, records)
            entries += [
                dataclasses.replace(entry, shard=name, position=position)
                for position, entry in enumerate(kept)
            ]
    lengths = {split: list(map(len, contents.values())) for split, contents in drafts.items()}
    shards.write_tfds_metadata(folder, lengths, len(index.receivers))
    return entries
