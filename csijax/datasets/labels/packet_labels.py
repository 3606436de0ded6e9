"""Files that lie beside the captures and hold a label for each packet."""

import csv
import dataclasses
import fnmatch
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from csijax.captures.text import read_text
from csijax.datasets.labels.listing import Listing
from csijax.datasets.labels.paths import Paths
from csijax.datasets.labels.typed_table import MAX_TABLE_BYTES
from csijax.datasets.names import as_name, fold
from csijax.errors import InputError

_HEADINGS = {"label", "labels", "activity", "class", "annotation"}


def pair_label_files(listing: Listing, template: str) -> None:
    """Gives each capture of `listing` the file in its folder that `template` names.

    A `*` stands for the longest beginning or ending of the capture's name that leads to a file.
    A file that has the whole name of one capture is not for those that share only a part.
    """
    if template.count("*") > 1 or re.search(r"[/\\{]", template):
        raise InputError(
            f"`label_file=` is {template!r}. Give the name of a file in the capture's folder, "
            "with one * for the part that both names share, such as '*_labels.txt'."
        )
    paths = Paths([*listing.unused, *listing.companions, *(file.path for file in listing.files)])

    def is_label_file(path: str) -> bool:
        return fnmatch.fnmatchcase(fold(posixpath.basename(path)), fold(template))

    # A pattern may have matched the label files too.
    matched = [file.path for file in listing.files]
    for path in dict.fromkeys(filter(is_label_file, [*listing.unused, *matched])):
        listing.unused.pop(path, None)
        listing.companions.append(path)

    def find(path: str, parts: Iterable[str]) -> str | None:
        folder = posixpath.dirname(path)
        names = (posixpath.join(folder, template.replace("*", part)) for part in parts)
        return next((found[0] for found in map(paths.same, names) if found), None)

    captures = [file for file in listing.files if not is_label_file(file.path)]
    owners = {find(file.path, _whole_names(file.path)): file.group for file in captures}
    listing.files = []
    for file in captures:
        label_file = find(file.path, _whole_names(file.path))
        if not label_file:
            shared = find(file.path, _beginnings_and_endings(file.path))
            label_file = shared if owners.get(shared, file.group) == file.group else None
        if label_file:
            listing.files.append(dataclasses.replace(file, label_file=label_file))
        else:
            listing.unused[file.name] = f"there is no label file {template} beside it"


def _whole_names(path: str) -> list[str]:
    """A file's name with its extensions, without the last, and without any."""
    name = posixpath.basename(path)
    return [name, Path(name).stem, name.partition(".")[0]]


def _beginnings_and_endings(path: str) -> list[str]:
    """The parts of a file's name before and after each separator, the longest first."""
    stem = _whole_names(path)[-1]
    cuts = [separator.start() for separator in re.finditer(r"[\W_]", stem)]
    parts = [*(stem[:cut] for cut in cuts), *(stem[cut + 1 :] for cut in cuts)]
    return sorted(parts, key=len, reverse=True)


def read_packet_labels(path: Path) -> np.ndarray:
    """The labels in a .npy file, or in a text file with one on each line. Blank is unlabelled."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"its label file is over {MAX_TABLE_BYTES >> 20} MiB")
    try:
        if path.suffix.lower() == ".npy":
            values, inverse = np.unique(np.load(path).ravel(), return_inverse=True)
            return np.array([as_name(value) for value in values])[inverse]
        lines = re.sub(r"\r+\n?", "\n", read_text(path)).splitlines()
        delimiter = max(",;\t", key="".join(lines[:200]).count)
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except (ValueError, EOFError, csv.Error) as error:
        reason = str(error).replace(str(path), path.name)
        raise InputError(f"its label file cannot be read: {reason}") from None
    if len(rows) == 1:
        return np.char.strip(rows[0])
    width = max((n + 1 for row in rows[:1000] for n, cell in enumerate(row) if cell), default=1)
    # Of two columns without headings, the first is a packet number or a time.
    cells = ((line, n, cell) for line, row in enumerate(rows[:20]) for n, cell in enumerate(row))
    # A class may be called "activity" too, but then the word comes more than once.
    headings = (
        place
        for *place, cell in cells
        if fold(cell) in _HEADINGS and sum(cell in row for row in rows) == 1
    )
    line, column = next(headings, (-1, width - 1))
    if line < 0 and width > 2:
        raise InputError(f"its label file has {width} columns; head the right one 'label'")
    # In a single column, an empty line is a packet without a label.
    rows = [row for row in rows[line + 1 :] if width == 1 or "".join(row).strip()]
    return np.char.strip(np.array([row[column] if len(row) > column else "" for row in rows], str))
