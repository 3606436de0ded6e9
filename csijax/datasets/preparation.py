"""From a folder of captures, or a stacked .npz file, to a prepared dataset."""

import logging
import os
from pathlib import Path
from typing import Any

from csijax.datasets.dataset import Dataset
from csijax.datasets.duplicates.sketches import write_sketches
from csijax.datasets.indexing import make_index
from csijax.datasets.labels.proposal import propose
from csijax.datasets.notes import log_notes, notes
from csijax.datasets.source import Source
from csijax.datasets.storage.index import write_index
from csijax.datasets.storage.staging import staged
from csijax.errors import InputError, wrong_type
from csijax.files import PathLike

_logger = logging.getLogger(__name__)


def prepare(
    source: PathLike,
    out: PathLike,
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    manifest: PathLike | None = None,
    label_file: str | None = None,
    numbered_classes: bool = False,
    rate: float | None = None,
    window: float | None = None,
    trim: bool = False,
    **options: Any,
) -> Dataset:
    """Stores the captures below `source` as a TFDS dataset with one split per person.

    Files that cannot be used are logged, and listed in the result's `index.unused`.

    Args:
        source: The folder of captures, or a stacked .npz file of signals and labels.
        out: A new or empty folder, or a prepared dataset to replace.
        dataset: The name of a known layout, such as "wiar".
        pattern: Or a path with fields, such as "{label}/user_{subject}_*.csv".
        manifest: Or a table of path, subject and label.
        label_file: The name of the file beside each capture that has a label for each packet,
            with `*` for the part that the two names share, such as "*_labels.txt".
        numbered_classes: Accept dozens of distinct numbers as class names.
        rate: Packets per second in files that have no timestamps.
        window: Cut captures and segments into recordings of this many seconds.
        trim: Cut each recording to its strongest movement. One without any stays whole.
        **options: Passed to `csijax.read` for every file. With `label_column`, each run of one
            label becomes a recording.
    """
    if not isinstance(source, str | os.PathLike):
        raise wrong_type("source", source, "a folder or an .npz file (for arrays see Dataset)")
    captures = Source(
        Path(source),
        dataset=dataset,
        pattern=pattern,
        manifest=manifest,
        label_file=label_file,
        numbered_classes=numbered_classes,
        rate=rate,
        window=window,
        trim=trim,
        options=options,
    ).resolved()
    listing = captures.list_files()
    if not captures.has_labels:
        problem = "Say who did what in each file with `pattern=`, `manifest=` or `dataset=`."
        paths = [file.path for file in listing.files]
        raise InputError("\n".join([problem, *propose(Path(source), paths)]))
    with staged(Path(out)) as stage:
        index, sketches = make_index(captures, listing, stage)
        log_notes(index)
        if notes(index) != notes(index, limit=None):
            _logger.warning("`csijax inspect %s --all` lists them all.", out)
        write_sketches(stage, sketches)
        write_index(stage, index)
    return Dataset(out)
