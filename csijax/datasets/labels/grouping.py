"""Groups labelled files into recordings, each with one file per receiver."""

import collections
import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence

from csijax.datasets.labels.listing import LabelledFile, Listing
from csijax.datasets.names import grouped, merge_spellings, natural_order, respelled, tidy
from csijax.datasets.recording import Recording
from csijax.errors import InputError

Files = Sequence[LabelledFile]  # Those of one recording, in the order of the receivers.

_logger = logging.getLogger(__name__)
_PERSON_FIELD = re.compile(
    r"(person|user|participant|volunteer|subject|subj)[ _-]?(id|s|name)?", re.IGNORECASE
)


def group_files(listing: Listing, needs_label: bool = True) -> list[Files]:
    """Groups the files by recording, sorted by person and name. Adds the rest to `listing.unused`.

    The dataset's receivers are the commonest set of them. A recording that lacks one is left
    out, since a model would otherwise take one receiver for another, or made-up values for real.
    """
    groups = list(_groups(_with_clean_fields(listing, needs_label)))
    sets = collections.Counter(tuple(sorted(group, key=natural_order)) for group in groups)
    receivers = max(sorted(sets), key=lambda names: (sets[names], len(names)), default=())
    recordings: list[Files] = []
    for group in groups:
        if missing := [name for name in receivers if name not in group]:
            reason = f"its recording has no file from receiver {', '.join(map(repr, missing))}"
        else:
            recordings.append([group.pop(name) for name in receivers])
            reason = "most recordings have no file from its receiver"
        listing.unused |= {file.name: reason for file in group.values()}
    return sorted(
        recordings,
        key=lambda files: (
            natural_order(files[0].fields["subject"]),
            natural_order(files[0].path),
            files[0].span.start if files[0].span else -1,
            files[0].name,
        ),
    )


def recording_of(files: Files) -> Recording:
    """Names a recording after its first file. Values that differ by receiver are joined by +."""
    fields = {
        field: "+".join(dict.fromkeys(file.fields[field] for file in files if file.fields[field]))
        for field in files[0].fields
    }
    subject, label = fields.pop("subject"), fields.pop("label")
    return Recording(files[0].name, subject, label, files[0].path, fields)


def _with_clean_fields(listing: Listing, needs_label: bool) -> list[LabelledFile]:
    """Keeps the files whose required fields are filled in, with one spelling for each name."""
    names_people = any(tidy(file.fields["subject"]) for file in listing.files)
    for field in listing.files[0].fields if listing.files and not names_people else ():
        if field != "subject" and _PERSON_FIELD.fullmatch(field):
            raise InputError(
                f"If the field {field!r} is the person, call it 'subject'. Otherwise rename it."
            )
    required = ["subject"] * names_people + ["label"] * needs_label
    files = []
    for file in listing.files:
        if blank := [field for field in required if not tidy(file.fields[field])]:
            listing.unused[file.name] = f"it has no {blank[0]}"
        else:
            files.append(file)
    receivers = merge_spellings("receiver", (file.receiver for file in files))
    return [
        dataclasses.replace(file, fields=fields, receiver=receivers[file.receiver])
        for file, fields in zip(files, respelled([file.fields for file in files]), strict=True)
    ]


def _groups(files: Sequence[LabelledFile]) -> Iterator[dict[str, LabelledFile]]:
    """Yields each recording's files, by receiver."""
    groups = grouped(files, lambda file: (file.group, file.fields["subject"], file.fields["label"]))
    for group in groups.values():
        # Receivers that started at different moments give one segment different times, so times
        # separate recordings only where a receiver comes up more than once.
        if len({f.receiver for f in group}) == len({(f.receiver, f.name) for f in group}):
            yield _by_receiver(group)
        else:
            yield from map(_by_receiver, grouped(group, lambda file: file.span).values())


def _by_receiver(files: Sequence[LabelledFile]) -> dict[str, LabelledFile]:
    chosen: dict[str, LabelledFile] = {}
    for file in files:
        first = chosen.setdefault(file.receiver, file)
        if first.path != file.path:
            raise InputError(
                f"{first.path} and {file.path} belong to one recording but not to different "
                "receivers. Give each recording its own name, and each of its files a receiver."
            )
        if first is not file:
            _logger.warning("%s is listed more than once; its first row counts.", file.name)
    return chosen
