"""From a folder of captures, or a stacked .npz file, to a prepared dataset."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

from csijax.datasets.dataset import Dataset
from csijax.datasets.duplicates.sketches import Sketches, write_sketches
from csijax.datasets.indexing import make_index
from csijax.datasets.labels.labelling import Labelling
from csijax.datasets.labels.listing import Listing
from csijax.datasets.notes import notes
from csijax.datasets.reading import ReadSettings
from csijax.datasets.stacked import read_stacked
from csijax.datasets.storage import shards
from csijax.datasets.storage.index import Index, write_index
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
    settings, labelling = parse_arguments(
        source,
        dataset=dataset,
        pattern=pattern,
        manifest=manifest,
        label_file=label_file,
        numbered_classes=numbered_classes,
        rate=rate,
        window=window,
        trim=trim,
        **options,
    )
    settings, listing = _list(settings, labelling, needs_labels=True)
    with staged(Path(out)) as stage:
        index, outcome = make_index(dataclasses.replace(settings, folder=stage), listing)
        for note in notes(index):
            _logger.warning(note)
        if notes(index) != notes(index, limit=None):
            _logger.warning("`csijax inspect %s --all` lists them all.", out)
        index = shards.finish_shards(stage, index, outcome.entries)
        write_sketches(stage, Sketches.of(outcome.sketches[e.digest] for e in index.entries))
        write_index(stage, index)
    return Dataset(out)


def parse_arguments(source: PathLike, **arguments: Any) -> tuple[ReadSettings, Labelling]:
    """Divides the arguments of `prepare` into how to read captures and how to label them."""

    def take(*names: str) -> dict[str, Any]:
        return {name: arguments.pop(name) for name in names if name in arguments}

    if not isinstance(source, str | os.PathLike):
        raise wrong_type("source", source, "a folder or an .npz file (for arrays see Dataset)")
    labels = take("dataset", "pattern", "manifest", "label_file", "numbered_classes")
    settings = ReadSettings(Path(source), **take("rate", "window", "trim"), options=arguments)
    return settings, Labelling(**labels, label_column=arguments.get("label_column"))


def survey(settings: ReadSettings, labelling: Labelling) -> Index:
    """The index that `prepare` would make, with nothing written."""
    return make_index(*_list(settings, labelling, needs_labels=False))[0]


def _list(
    settings: ReadSettings, labelling: Labelling, needs_labels: bool
) -> tuple[ReadSettings, Listing]:
    source = settings.source
    assert isinstance(source, Path)
    if source.is_file():
        if labelling.is_given or settings.options:
            raise InputError(
                f"{source} is a file. Give the folder that holds the captures, or a stacked .npz "
                "file without options for labelling and reading."
            )
        arrays = read_stacked(source, settings.rate, labelling.numbered_classes)
        return dataclasses.replace(settings, source=arrays), arrays.listing
    listing = labelling.list_files(source, needs_labels)
    # Workers outlive a call, and so may have another working directory.
    settings = dataclasses.replace(
        settings,
        source=source.absolute(),
        rate=settings.rate or labelling.rate,
        options={**labelling.read_options, **settings.options},
    )
    return settings, listing
