"""From labelled files to recordings: one spelling for each name, and receivers joined."""

import collections
import dataclasses
import logging
import re
from collections.abc import Iterator, Mapping, Sequence

from csijax.datasets.labels.listing import LabelledFile, Listing
from csijax.datasets.names import merge_spellings, natural_order, tidy
from csijax.datasets.recording import Recording
from csijax.errors import InputError

_logger = logging.getLogger(__name__)
_PERSON_FIELD = re.compile(
    r"(person|user|participant|volunteer|subject(?=.)|subj)[ _-]?(id|s|name)?", re.I
)


@dataclasses.dataclass(frozen=True)
class Planned:
    """A recording that is yet to be read, with one file per receiver.

    Attributes:
        checks: Of how many of its windows or segments the quality is measured.
    """

    recording: Recording
    files: Sequence[LabelledFile]
    checks: int = 0


@dataclasses.dataclass(frozen=True)
class ReadingPlan:
    """The recordings to read, by person and then by name, and the files already ruled out."""

    recordings: Sequence[Planned]
    receivers: Sequence[str]
    unused: Mapping[str, str]


def make_plan(listing: Listing) -> ReadingPlan:
    """Joins the files of each recording.

    The dataset's receivers are the commonest set of them. A recording that lacks one is left
    out, since a model would otherwise take one receiver for another, or made-up values for real.
    """
    unused = dict(listing.unused)
    named = []
    names_people = any(tidy(file.fields["subject"]) for file in listing.files)
    required = ["subject"] * names_people + ["label"] * (not listing.by_packet)
    for field in listing.files[0].fields if listing.files and not names_people else ():
        if _PERSON_FIELD.fullmatch(field):
            raise InputError(
                f"If the field {field!r} is the person, call it 'subject'. Otherwise rename it."
            )
    for file in listing.files:
        if blank := [field for field in required if not tidy(file.fields[field])]:
            unused[file.name] = f"it has no {blank[0]}"
        else:
            named.append(file)
    groups = list(_groups(_respell(named)))
    sets = collections.Counter(tuple(sorted(group, key=natural_order)) for group in groups)
    receivers = max(sorted(sets), key=lambda names: (sets[names], len(names)), default=())
    recordings = []
    for group in groups:
        if missing := [name for name in receivers if name not in group]:
            reason = f"its recording has no file from receiver {', '.join(map(repr, missing))}"
        else:
            recordings.append(_planned([group.pop(name) for name in receivers]))
            reason = "most recordings have no file from its receiver"
        unused |= {file.name: reason for file in group.values()}
    recordings.sort(
        key=lambda planned: (
            natural_order(planned.recording.subject),
            natural_order(planned.files[0].path),
            planned.files[0].span.start if planned.files[0].span else -1,
            planned.recording.name,
        )
    )
    return ReadingPlan(recordings, receivers, unused)


def _respell(files: Sequence[LabelledFile]) -> list[LabelledFile]:
    spellings = {
        field: merge_spellings(field, (file.fields[field] for file in files))
        for field in (files[0].fields if files else ())
    }
    receivers = merge_spellings("receiver", (file.receiver for file in files))
    return [
        dataclasses.replace(
            file,
            fields={field: spellings[field][value] for field, value in file.fields.items()},
            receiver=receivers[file.receiver],
        )
        for file in files
    ]


def _groups(files: Sequence[LabelledFile]) -> Iterator[dict[str, LabelledFile]]:
    """Each recording's files, by receiver."""
    groups = collections.defaultdict(list)
    for file in files:
        groups[file.group, file.fields["subject"], file.fields["label"]].append(file)
    for group in groups.values():
        # Receivers that started at different moments give one segment different times, so times
        # separate recordings only where a receiver comes up more than once.
        is_one = len({file.receiver for file in group}) == len(
            {(f.receiver, f.name) for f in group}
        )
        segments = collections.defaultdict(list)
        for file in group:
            segments[None if is_one else file.span].append(file)
        yield from map(_by_receiver, segments.values())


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


def _planned(files: Sequence[LabelledFile]) -> Planned:
    first = files[0]
    fields = {
        field: "+".join(dict.fromkeys(file.fields[field] for file in files if file.fields[field]))
        for field in first.fields
    }
    subject, label = fields.pop("subject"), fields.pop("label")
    return Planned(Recording(first.name, subject, label, first.path, fields), files)
