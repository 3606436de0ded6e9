"""From labelled captures to a dataset's index: one copy of each recording, and a fingerprint."""

import collections
import dataclasses
import hashlib
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.captures.tables.polar import TAKEN_FOR_DECIBELS
from csijax.captures.timing import ASSUMED_RATE
from csijax.datasets.duplicates.identical import drop_copies, link_captures
from csijax.datasets.duplicates.sketches import Sketches
from csijax.datasets.labels.listing import SIMULATED_MARK, Listing
from csijax.datasets.labels.plan import make_plan
from csijax.datasets.names import merge_spellings
from csijax.datasets.notes import describe_copies, describe_unused, notes, summarise
from csijax.datasets.reading import Outcome, ReadSettings, read_all
from csijax.datasets.selection import check_not_quantity
from csijax.datasets.stacked import Arrays
from csijax.datasets.storage.index import Entry, Index
from csijax.errors import InputError

_logger = logging.getLogger(__name__)


def make_index(settings: ReadSettings, listing: Listing) -> tuple[Index, Outcome]:
    """Reads the listed files. The outcome has all that was read, copies included."""
    plan = make_plan(listing)
    outcome = read_all(settings, plan.recordings)
    unused = {**outcome.unused, **plan.unused}
    _check_placed(outcome)
    if not outcome.entries:
        reasons = describe_unused(unused, limit=5)
        raise InputError("\n".join([f"{settings.name} holds no usable recording.", *reasons]))
    _check_one_scale(settings, outcome)
    entries = outcome.entries
    if isinstance(settings.source, Arrays) and settings.folder is None:
        entries = sorted(entries, key=lambda entry: int(entry.recording.capture))
    entries, copies = drop_copies(_respelled(entries, ["label"]))
    entries = link_captures(entries)
    _check_names(entries)
    if not listing.numbered_classes:
        remedy = "say so to `prepare` or `from_arrays` with `numbered_classes=True`"
        check_not_quantity("The labels", {entry.recording.label for entry in entries}, remedy)
    if settings.trim:
        _logger.info(
            "Trimmed %d of %d recordings. The others hold no movement, or nothing else.",
            *(sum(entry.recording.name in outcome.trimmed for entry in entries), len(entries)),
        )
    index = Index(
        fingerprint=_fingerprint(entries),
        simulated=isinstance(settings.source, Path) and _is_simulated(settings.source, entries),
        assumed_rate=ASSUMED_RATE if outcome.without_rate else None,
        receivers=plan.receivers,
        splits={},
        entries=entries,
        copies=copies,
        unused=unused,
        companions=listing.companions,
        dropped=_total(outcome.dropped.values()),
        # A model reads new captures with these options, and those have no labels.
        read_options={k: v for k, v in settings.options.items() if k != "label_column"},
        trimmed=settings.trim,
        window=settings.window,
        reader_notes=summarise(_total(outcome.notes.values())),
    )
    return index, outcome


def index_arrays(arrays: Arrays) -> tuple[Index, Sketches]:
    """The index and the sketches of recordings that stay in memory."""
    index, outcome = make_index(ReadSettings(arrays), arrays.listing)
    for note in notes(index):
        _logger.warning(note)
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
    entries, places = [], {}
    for part, (index, prefix) in enumerate(zip(indexes, prefixes, strict=True)):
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
    entries, copies = drop_copies(link_captures(_respelled(entries, ["subject", "label", *fields])))
    for note in describe_copies(copies, limit=5):
        _logger.warning(note)
    joined = dataclasses.replace(
        indexes[0],
        fingerprint=_fingerprint(entries),
        simulated=any(index.simulated for index in indexes),
        assumed_rate=max(index.assumed_rate or 0 for index in indexes) or None,
        splits={},
        entries=entries,
        copies=[
            *(c.prefixed(p) for i, p in zip(indexes, prefixes, strict=True) for c in i.copies),
            *copies,
        ],
        unused={
            prefix + name: reason
            for index, prefix in zip(indexes, prefixes, strict=True)
            for name, reason in index.unused.items()
        },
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

    def traits(index: Index) -> dict[str, Any]:
        return {
            "in their number of receivers": len(index.receivers),
            "in whether they were trimmed": index.trimmed,
            "in whether they name people": bool(index.entries[0].recording.subject),
        }

    first_name, first = parts[0]
    for name, index in parts[1:]:
        for trait, value in traits(index).items():
            if value != traits(first)[trait]:
                raise InputError(f"{first_name} and {name} differ {trait}. Prepare them alike.")


def _respelled(entries: Sequence[Entry], fields: Iterable[str]) -> Sequence[Entry]:
    """`entries` with one spelling for each value of `fields`."""
    for field in fields:
        values = [entry.recording.fields[field] for entry in entries]
        spelling = merge_spellings(field, values)
        entries = [
            entry if spelling[value] == value else entry.with_field(field, spelling[value])
            for entry, value in zip(entries, values, strict=True)
        ]
    return entries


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


def _check_one_scale(settings: ReadSettings, outcome: Outcome) -> None:
    """Decibels are told file by file, and a mistake in some files could give their class away."""
    converted = {path for path, notes in outcome.notes.items() if TAKEN_FOR_DECIBELS in notes}
    kinds = {entry.kind for entry in outcome.entries if entry.recording.capture in converted}
    alike = {entry.recording.capture for entry in outcome.entries if entry.kind in kinds}
    if others := alike - converted:
        remedy = (
            "Convert any decibels, and give each recording as a `Capture`, which is taken as it is"
            if isinstance(settings.source, Arrays)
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
