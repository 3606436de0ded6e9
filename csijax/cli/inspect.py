"""usage: csijax inspect FILE|FOLDER|DATA [--plot X.png] [--manifest FILE]

Describes a capture, a prepared dataset, or what `prepare` would make of a folder. The plot shows
a capture's amplitudes and motion, a manifest's labels over the motion, or people by class.
"""

import collections
import logging
from collections.abc import Sequence
from pathlib import Path

from absl import flags as absl_flags

from csijax.captures import read
from csijax.captures.timing import check_rate, with_rate
from csijax.cli.capture_flags import (
    define_label_flags,
    define_read_flags,
    drawable,
    one_path,
    read_options,
)
from csijax.datasets.labels.labelling import Labelling
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.labels.manifest import rows_about
from csijax.datasets.notes import notes
from csijax.datasets.preparation import survey
from csijax.datasets.reading import ReadSettings
from csijax.datasets.stacked import is_stacked
from csijax.datasets.storage.index import Index, is_prepared, read_index
from csijax.errors import InputError
from csijax.reporting.descriptions import describe_capture, describe_dataset, people_by_class

_logger = logging.getLogger(__name__)
_MAX_TIMELINES = 12


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("plot", None, "a .png, .pdf or .svg file to draw", flag_values=flags)
    define_label_flags(flags)
    define_read_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    path = one_path(arguments, "csijax inspect FILE|FOLDER|DATA [--plot X.png]")
    check_rate(flags.rate)
    manifest = None if flags.manifest is None else Path(flags.manifest)
    labelling = Labelling(flags.dataset, flags.pattern, manifest)
    if is_prepared(path):
        if labelling.is_given:
            raise InputError(f"{path} is prepared and has its labels. Inspect its source instead.")
        index = read_index(path)
        _print_dataset(index, has_labels=True)
        print(f"\nfingerprint {index.fingerprint}")
        _plot_counts(flags, path, index)
    elif path.is_dir() or is_stacked(path):
        _inspect_folder(flags, path, labelling)
    else:
        _inspect_capture(flags, path, labelling)


def _inspect_capture(flags: absl_flags.FlagValues, path: Path, labelling: Labelling) -> None:
    if labelling.is_given and not labelling.manifest:
        raise InputError(f"--dataset and --pattern label a folder, and {path} is not one.")
    capture = read(path, **read_options(flags))
    labels = rows_about(path, labelling.manifest) if labelling.manifest else []
    if labelling.manifest and not labels:
        raise InputError(f"No path in {labelling.manifest} leads to {path}. Check its path column.")
    timed, is_assumed = with_rate(capture, flags.rate)
    print(describe_capture(capture if is_assumed else timed))
    for file in labels:
        print(f"{file.name}: {file.fields['subject']}, {file.fields['label']}")
    if flags.plot:
        from csijax.reporting.data_plots import plot_capture

        plot_capture(Path(flags.plot), path.name, drawable(path, capture, flags.rate), labels)


def _inspect_folder(flags: absl_flags.FlagValues, folder: Path, labelling: Labelling) -> None:
    if flags.plot and not labelling.is_given:
        raise InputError(
            "A folder's plot needs --dataset, --pattern or --manifest. Or plot a file."
        )
    if flags.plot and labelling.manifest:
        segments = [file for file in labelling.list_files(folder).files if file.span]
    else:
        segments = []
    if segments:
        # Drawn first, because times that are all wrong leave nothing to describe.
        _plot_timelines(flags, folder, segments)
    index = survey(ReadSettings(folder, None, flags.rate, read_options(flags)), labelling)
    _print_dataset(index, labelling.is_given or folder.is_file())
    if not segments:
        _plot_counts(flags, folder, index)


def _print_dataset(index: Index, has_labels: bool) -> None:
    print(describe_dataset(index))
    if lines := notes(index, limit=None):
        print("", *lines, sep="\n")
    if has_labels:
        print("", people_by_class([entry.recording for entry in index.entries]), sep="\n")
    else:
        print("\nAdd --dataset, --pattern or --manifest to see people by class.")


def _plot_counts(flags: absl_flags.FlagValues, path: Path, index: Index) -> None:
    if flags.plot:
        from csijax.reporting.data_plots import plot_counts

        name = path.resolve().name + (" (simulated)" if index.simulated else "")
        plot_counts(Path(flags.plot), name, [entry.recording for entry in index.entries])


def _plot_timelines(
    flags: absl_flags.FlagValues, folder: Path, segments: Sequence[LabelledFile]
) -> None:
    from csijax.reporting.data_plots import plot_timelines

    labels = collections.defaultdict(list)
    for segment in segments:
        labels[folder / segment.path].append(segment)
    paths = list(labels)[:_MAX_TIMELINES]
    if len(labels) > len(paths):
        _logger.warning(
            "Drawing %d of %d captures. Inspect a file to draw another.", len(paths), len(labels)
        )
    captures = (drawable(path, read(path, **read_options(flags)), flags.rate) for path in paths)
    plot_timelines(Path(flags.plot), captures, [labels[path] for path in paths])
