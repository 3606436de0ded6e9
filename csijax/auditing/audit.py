"""Runs every check on a dataset, and on a split of it."""

from pathlib import Path

from csijax.auditing.confounds import narrow_classes, time_blocks
from csijax.auditing.findings import Audit, Case, Finding
from csijax.auditing.leaks import shared_captures, shared_packets, shared_people
from csijax.auditing.placements import Assignment, by_person
from csijax.auditing.shortcuts import find_shortcuts
from csijax.auditing.split_files import read_assignment, read_run_split
from csijax.datasets import Dataset, DatasetLike, as_dataset
from csijax.files import PathLike, check_replaceable, write_json
from csijax.scoring.summary import RESULTS_FILE

AUDIT_FILE = "audit.json"


def audit(
    data: DatasetLike, assignment: PathLike | None = None, workdir: PathLike | None = None
) -> Audit:
    """Looks for leaks in a dataset, and in a split of it.

    Args:
        data: As for `crossval`.
        assignment: A table with the columns `recording` and `split`, and optionally `start` and
            `end` for windows and `fold` for a cross-validation.
        workdir: Where to write `audit.json`. If it holds a finished run and there is no
            `assignment`, that run's split is checked.
    """
    dataset = as_dataset(data)
    if workdir is not None:
        check_replaceable(Path(workdir, AUDIT_FILE), keys=["format_version", "has_leak"])
    split = _split(dataset, assignment, workdir)
    entries = [
        entry.relabelled(label=entry.recording.fields[split.target])
        for entry in dataset.index.entries
    ]
    shortcut_scores, shortcuts = find_shortcuts(dataset, entries, split)
    findings = [
        *shared_people(split),
        *shared_captures(split),
        *shared_packets(dataset, split),
        *shortcuts,
        *narrow_classes([entry.recording for entry in entries], split.target),
        *time_blocks(entries),
        *_unchecked(split),
    ]
    findings.sort(key=lambda finding: finding.severity != "leak")
    checked = [_describe(dataset), split.description, shortcut_scores]
    result = Audit(dataset.fingerprint, checked, findings)
    if workdir is not None:
        write_json(Path(workdir, AUDIT_FILE), result.as_dict())
    return result


def _split(dataset: Dataset, assignment: PathLike | None, workdir: PathLike | None) -> Assignment:
    dropped = [copy for group in dataset.copies for copy in group.recordings[1:]]
    recordings = [*dataset.recordings, *dropped]
    if assignment is not None:
        return read_assignment(Path(assignment), recordings, dataset.index.unused)
    if workdir is not None and Path(workdir, RESULTS_FILE).exists():
        return read_run_split(Path(workdir), dataset)
    return by_person(recordings)


def _describe(dataset: Dataset) -> str:
    people = {recording.subject for recording in dataset.recordings} - {""}
    classes = {recording.label for recording in dataset.recordings}
    untimed = sum(entry.started is None for entry in dataset.index.entries)
    text = (
        f"{dataset.name} holds {len(dataset):,}{' simulated' * dataset.simulated} recordings: "
        f"{f'{len(people):,} people' if people else 'nobody named'}, {len(classes):,} classes."
    )
    return text + (f" {untimed:,} have no clock, so their order is unknown." if untimed else "")


def _unchecked(split: Assignment) -> list[Finding]:
    cases = [Case(reason, {"file": [name]}) for name, reason in split.unchecked.items()]
    summary = "files in the split that `prepare` could not use, and so were not checked"
    remedy = "Take them out of the split, or mend them and run `csijax prepare` again."
    return [Finding("unchecked", "caution", summary, remedy, cases)] if cases else []
