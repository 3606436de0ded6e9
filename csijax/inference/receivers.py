"""Which files are captures, and which of them several receivers made of one recording."""

import collections
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from csijax.datasets.names import natural_order
from csijax.errors import InputError, some_of
from csijax.files import PathLike

_log = logging.getLogger(__name__)

# By name and not by content, so that a damaged capture is an error and is not passed over.
_NO_CAPTURE = re.compile(
    r"(annotation|readme|licen[cs]e|manifest).*|(labels?|notes?|truth|predictions)(\.\w+)?"
    r"|.*\.(md|pdf|docx?|xlsx?|html|png|jpe?g|svg|mp4|avi|py|m|sh|ipynb|ya?ml|rar|zip|7z)",
    re.IGNORECASE,
)


def captures_at(path: PathLike) -> list[str]:
    """Lists a file, or the files below a folder less annotations, documents and the like."""
    if not Path(path).is_dir():
        return [os.fspath(path)]
    from csijax.datasets.labels.listing import find_files

    names, rest = find_files(Path(path))
    others = {name for name in names if _NO_CAPTURE.fullmatch(Path(name).name)}
    if others:
        examples = some_of(sorted(others), 3)
        _log.info("Passing over files in %s that are no captures: %s.", path, examples)
    # Reading a broken link says what is wrong with it.
    if not (kept := {*names, *rest.unused} - others):
        raise InputError(f"{path} holds no capture. Give captures, or a folder of them.")
    return [str(Path(path, name)) for name in sorted(sorted(kept), key=natural_order)]


def group_files(files: Sequence[str], receivers: Sequence[str], mark: str) -> list[list[str]]:
    """Each recording's files, in the order of `receivers`. A file with no partners stands alone.

    Files belong together if their paths differ only in the receiver's name. Where no paths do,
    they are taken as they come.

    Args:
        mark: What `receiver_mark` found in the training recordings. It tells the receiver from a
            trial's number.
    """
    if len(receivers) < 2:
        return [[file] for file in files]
    files = list(dict.fromkeys(files))
    candidates = _candidates(files, receivers, mark) or _candidates(files, receivers, "")
    if not candidates:
        _log.info("Taking the files, in turn, as receivers %s.", ", ".join(receivers))
        return [files[i : i + len(receivers)] for i in range(0, len(files), len(receivers))]
    largest = max(map(len, candidates))
    groups: dict[str, list[str]] = {}
    for group in (group for group in candidates if len(group) == largest):
        for file in group:
            if groups.setdefault(file, group) != group:
                raise InputError(
                    f"The paths do not tell whether {file} belongs with "
                    f"{_partner(file, group)} or {_partner(file, groups[file])}. "
                    "Give the files of one recording at a time."
                )
    return list({id(g): g for g in (groups.get(file) or [file] for file in files)}.values())


def receiver_mark(paths: Sequence[str], receiver: str) -> str:
    """The letters that precede the name of `receiver` in all `paths`, such as the `r` of `r1`."""
    marks = (
        {re.split(r"[\W\d_]", before)[-1] for before, _ in _around(path, receiver)}
        for path in paths
    )
    return max(sorted(set.intersection(*marks)), key=len, default="")


def _candidates(files: Sequence[str], receivers: Sequence[str], mark: str) -> list[list[str]]:
    """The sets of two or more paths that differ only in a receiver's name after `mark`."""
    groups = collections.defaultdict(list)
    for receiver in receivers:
        for file in files:
            for rest in _around(file, mark + receiver):
                groups[rest].append(file)
    return [group for group in groups.values() if len(group) > 1]


def _around(path: str, name: str) -> Iterator[tuple[str, str]]:
    """The text before and after each place where `name` stands, but not within a longer number."""
    path, name = path.casefold(), name.casefold()
    apart = r"(?:(?<!\d)|(?!\d))"
    for found in re.finditer(apart + re.escape(name) + apart, path):
        yield path[: found.start()], path[found.end() :]


def _partner(file: str, group: Sequence[str]) -> str:
    return next(other for other in group if other != file)
