"""From labelled captures to a dataset's index: one copy of each recording, and a fingerprint."""

import collections
import dataclasses
import hashlib
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from csijax.captures.tables.polar import TAKEN_FOR_DECIBELS
from csijax.captures.timing import ASSUMED_RATE
from csijax.datasets.duplicates.sketches import Sketches
from csijax.datasets.labels.grouping import group_files
from csijax.datasets.labels.listing import SIMULATED_MARK, Listing
from csijax.datasets.names import grouped, respelled
from csijax.datasets.notes import describe_copies, describe_unused, summarise
from csijax.datasets.reading import Outcome, read_all
from csijax.datasets.selection import check_not_quantity
from csijax.datasets.source import Source
from csijax.datasets.stacked import Arrays
from csijax.datasets.storage.index import Copies, Entry, Index
from csijax.datasets.storage.shards import finish_shards
from csijax.errors import InputError

_logger = logging.getLogger(__name__)
_SHARED_TRAITS: dict[str, Callable[[Index], object]] = {
    "their number of receivers": lambda index: len(index.receivers),
    "whether they were trimmed": lambda index: index.trimmed,
    "whether they name people": lambda index: bool(index.entries[0].recording.subject),
}


def make_index(
    source: Source, listing: Listing, folder: Path | None = None
) -> tuple[Index, Sketches]:
    """Reads the listed files, and writes their shards if there is a `folder`."""
    recordings = group_files(listing, needs_label=not source.has_packet_labels)
    outcome = read_all(source, recordings, folder)
    unused = {**outcome.unused, **listing.unused}
    _check_placed(outcome)
    if not outcome.entries:
        reasons = describe_unused(unused, limit=5)
        raise InputError("\n".join([f"{source.location} holds no usable recording.", *reasons]))
    _check_one_scale(source, outcome)
    entries = outcome.entries
    if isinstance(source.location, Arrays) and folder is None:
        entries = sorted(entries, key=lambda entry: int(entry.recording.capture))
    entries, copies = _drop_copies(_respelled(entries))
    entries = _link_captures(entries)
    _check_names(entries)
    if not source.numbered_classes:
        remedy = "say so to `prepare` or `from_arrays` with `numbered_classes=True`"
        check_not_quantity("The labels", {entry.recording.label for entry in entries}, remedy)
    if source.trim:
        _logger.info(
            "Trimmed %d of %d recordings. The others hold no movement, or nothing else.",
            *(sum(entry.recording.name in outcome.trimmed for entry in entries), len(entries)),
        )
    index = Index(
        fingerprint=_fingerprint(entries),
        simulated=isinstance(source.location, Path) and _is_simulated(source.location, entries),
        assumed_rate=ASSUMED_RATE if outcome.without_rate else None,
        receivers=[file.receiver for file in recordings[0]],
        splits={},
        entries=entries,
        copies=copies,
        unused=unused,
        companions=listing.companions,
        dropped=_total(outcome.dropped.values()),
        # A model reads new captures with these options, and those have no labels.
        read_options={k: v for k, v in source.options.items() if k != "label_column"},
        trimmed=source.trim,
        window=source.window,
        reader_notes=summarise(_total(outcome.notes.values())),
    )
    if folder is not None:
        index = finish_shards(folder, index, outcome.entries)
    return index, Sketches.of(outcome.sketches[entry.digest] for entry in index.entries)


def join_indexes(parts: Sequence[tuple[str, Index]]) -> tuple[Index, list[tuple[int, int]]]:
    """The index of several named datasets as one, and each kept recording's part and position."""
    indexes = [index for _, index in parts]
    _check_joinable(parts)
    fields = {field: "" for index in indexes for field in index.entries[0].recording.metadata}
    names = [entry.recording.name for index in indexes for entry in index.entries]
    prefixes = [f"{name}/" if len(set(names)) < len(names) else "" for name, _ in parts]
    if any(prefixes) and len(set(prefixes)) < len(prefixes):
        prefixes = [f"{number}-{prefix}" for number, prefix in enumerate(prefixes)]
    entries, places, earlier_copies = [], {}, []
    unused: dict[str, str] = {}
    for part, (index, prefix) in enumerate(zip(indexes, prefixes, strict=True)):
        unused |= {prefix + name: reason for name, reason in index.unused.items()}
        earlier_copies += [
            Copies([dataclasses.replace(r, name=prefix + r.name) for r in group.recordings])
            for group in index.copies
        ]
        for position, entry in enumerate(index.entries):
            old = entry.recording
            places[prefix + old.name] = part, position
            # An index of format 1 has neither origins nor a digest of the times.
            origins = [*entry.origins, f"{index.fingerprint}/{old.capture}"]
            entry = dataclasses.replace(entry, origins=origins, axes=entry.axes or origins[-1])
            entries.append(
                entry.relabelled(
                    name=prefix + old.name,
                    capture=prefix + old.capture,
                    metadata={**fields, **old.metadata},
                )
            )
    # Linking comes first, since a copy may be all that shows two captures to be one.
    entries, copies = _drop_copies(_link_captures(_respelled(entries)))
    for note in describe_copies(copies, limit=5):
        _logger.warning(note)
    joined = dataclasses.replace(
        indexes[0],
        fingerprint=_fingerprint(entries),
        simulated=any(index.simulated for index in indexes),
        assumed_rate=max(index.assumed_rate or 0 for index in indexes) or None,
        splits={},
        entries=entries,
        copies=[*earlier_copies, *copies],
        unused=unused,
        companions=[name for index in indexes for name in index.companions],
        dropped=_total(index.dropped for index in indexes),
        read_options={
            option: value
            for option, value in indexes[0].read_options.items()
            if all(index.read_options.get(option) == value for index in indexes)
        },
        window=max(index.window or 0 for index in indexes) or None,
        reader_notes=_total(index.reader_notes for index in indexes),
    )
    return joined, [places[entry.recording.name] for entry in entries]


def _check_joinable(parts: Sequence[tuple[str, Index]]) -> None:
    if not parts:
        raise InputError("There are no datasets to join. Give at least one.")
    first_name, first = parts[0]
    for (name, index), (trait, of) in itertools.product(parts[1:], _SHARED_TRAITS.items()):
        if of(index) != of(first):
            raise InputError(f"{first_name} and {name} differ in {trait}. Prepare them alike.")


def _respelled(entries: Sequence[Entry]) -> list[Entry]:
    rows = respelled([entry.recording.fields for entry in entries])
    return [
        entry.relabelled(subject=fields.pop("subject"), label=fields.pop("label"), metadata=fields)
        for entry, fields in zip(entries, rows, strict=True)
    ]


def _drop_copies(entries: Sequence[Entry]) -> tuple[list[Entry], list[Copies]]:
    """Keeps the first of each group of identical recordings, and lists the groups of several."""
    groups = grouped(entries, lambda entry: entry.digest).values()
    copies = [Copies([entry.recording for entry in group]) for group in groups if len(group) > 1]
    return [group[0] for group in groups], copies


def _link_captures(entries: Sequence[Entry]) -> list[Entry]:
    """Gives one `capture` to all recordings that share a file, or a copy of a file."""
    parents: dict[str, str] = {}

    def root(origin: str) -> str:
        while parents.setdefault(origin, origin) != origin:
            origin = parents[origin]
        return origin

    for entry in entries:
        for origin in entry.origins[1:]:
            parents[root(origin)] = root(entry.origins[0])
    names: dict[str, str] = {}
    return [
        entry.relabelled(capture=names.setdefault(root(entry.origins[0]), entry.recording.capture))
        for entry in entries
    ]


def _check_placed(outcome: Outcome) -> None:
    """Where most times are wrong, those that happen to fit a capture are wrong too."""
    outside = {name: outcome.unused[name] for name, fits in outcome.placed.items() if not fits}
    if len(outside) > len(outcome.placed) / 2:
        name, reason = next(iter(outside.items()))
        hint = (
            " If the manifest counts something else, say so in its headings, as in start_packet "
            "and end_packet, or start_ms and end_ms."
        )
        raise InputError(
            f"{len(outside):,} of the manifest's {len(outcome.placed):,} segments do not fit their "
            f"captures, such as {name}: {reason}.{hint if 'times are seconds' in reason else ''}"
        )


def _check_one_scale(source: Source, outcome: Outcome) -> None:
    """Decibels are told file by file, and a mistake in some files could give their class away."""
    converted = {path for path, notes in outcome.notes.items() if TAKEN_FOR_DECIBELS in notes}
    kinds = {entry.kind for entry in outcome.entries if entry.recording.capture in converted}
    alike = {entry.recording.capture for entry in outcome.entries if entry.kind in kinds}
    if others := alike - converted:
        remedy = (
            "Convert any decibels, and give each recording as a `Capture`, which is taken as it is"
            if isinstance(source.location, Arrays)
            else "Say what all hold with `values='decibels'` or `values='amplitudes'`. If they do "
            "differ, prepare each kind apart and join the two with `Dataset.concat`"
        )
        raise InputError(
            f"The amplitudes look like decibels in {len(converted):,} recording(s), such as "
            f"{min(converted)}, but linear in {len(others):,}, such as {min(others)}. {remedy}."
        )


def _check_names(entries: Sequence[Entry]) -> None:
    name, count = collections.Counter(entry.recording.name for entry in entries).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} is part of {count} recordings. List it once in the manifest.")


def _fingerprint(entries: Sequence[Entry]) -> str:
    digest = hashlib.sha256()
    for entry in entries:
        recording = json.dumps(vars(entry.recording), sort_keys=True)
        digest.update((recording + entry.signature).encode())
    return digest.hexdigest()


def _is_simulated(source: Path, entries: Sequence[Entry]) -> bool:
    folders = {Path(entry.recording.name).parent for entry in entries}
    return any((source / folder / SIMULATED_MARK).exists() for folder in folders)


def _total(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: collections.Counter[str] = collections.Counter()
    for count in counts:
        total.update(count)
    return dict(total.most_common())
