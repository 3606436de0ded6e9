"""Files that lie beside the captures and hold a label for each packet."""

import csv
import dataclasses
import fnmatch
import posixpath
import re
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
    captures = [file for file in listing.files if not is_label_file(file.path)]
    listing.unused |= {f.path: "" for f in listing.files if is_label_file(f.path)}
    for path in filter(is_label_file, list(listing.unused)):
        del listing.unused[path]
        listing.companions.append(path)
    listing.files = []
    for file in captures:
        folder, name = posixpath.split(file.path)
        stem = name.partition(".")[0]
        cuts = [separator.start() for separator in re.finditer(r"[\W_]", stem)]
        shared = [
            name,
            Path(name).stem,
            stem,
            *(stem[:c] for c in cuts),
            *(stem[c + 1 :] for c in cuts),
        ]
        names = (template.replace("*", part) for part in sorted(shared, key=len, reverse=True))
        found = next(filter(None, (paths.same(posixpath.join(folder, n)) for n in names)), None)
        if found:
            listing.files.append(dataclasses.replace(file, label_file=found[0]))
        else:
            listing.unused[file.name] = f"there is no label file {template} beside it"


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
    line, column = next((at for *at, cell in cells if fold(cell) in _HEADINGS), (-1, width - 1))
    if line < 0 and width > 2:
        raise InputError(f"its label file has {width} columns; head the right one 'label'")
    # In a single column, an empty line is a packet without a label.
    rows = [row for row in rows[line + 1 :] if width == 1 or "".join(row).strip()]
    return np.char.strip(np.array([row[column] if len(row) > column else "" for row in rows], str))
