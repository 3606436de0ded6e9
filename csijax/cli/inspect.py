"""usage: csijax inspect FILE|FOLDER|DATA [--plot X.png] [--manifest FILE]

Describes a capture, a prepared dataset, or what `prepare` would make of a folder or a stacked
.npz file. The plot shows a capture's amplitudes and motion, a manifest's labels over the motion,
or people by class.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from absl import flags as absl_flags

from csijax.captures import read
from csijax.captures.timing import with_rate
from csijax.cli.capture_flags import drawable, one_path, read_options
from csijax.cli.prepare import define_source_flags, source_arguments
from csijax.datasets.indexing import make_index
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.labels.manifest import in_seconds, rows_finder
from csijax.datasets.labels.proposal import propose
from csijax.datasets.names import grouped
from csijax.datasets.notes import notes
from csijax.datasets.source import Source
from csijax.datasets.stacked import is_stacked
from csijax.datasets.storage.index import Index, is_prepared, read_index
from csijax.errors import InputError, as_flags
from csijax.reporting.descriptions import describe_capture, describe_dataset, people_by_class

_logger = logging.getLogger(__name__)
_MAX_TIMELINES = 12


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("plot", None, "a .png, .pdf or .svg file to draw", flag_values=flags)
    absl_flags.DEFINE_bool("all", False, "list every file that is left out", flag_values=flags)
    define_source_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    path = one_path(arguments, "csijax inspect FILE|FOLDER|DATA [--plot X.png]")
    named, options = source_arguments(flags)
    source = Source(path, **named, options=options)
    if is_prepared(path):
        if source.has_labels or source.window or source.trim:
            raise InputError(f"{path} is already labelled and cut. Inspect its source instead.")
        index = read_index(path)
        _print_dataset(flags, index, has_labels=True)
        print(f"\nfingerprint {index.fingerprint}")
        _plot_counts(flags, path, index)
    elif path.is_dir() or (is_stacked(path) and not options):
        _inspect_source(flags, path, source.resolved())
    else:
        _inspect_capture(flags, path, source)


def _inspect_capture(flags: absl_flags.FlagValues, path: Path, source: Source) -> None:
    for name in ("dataset", "pattern", "label_file", "window", "trim"):
        if flags[name].value:
            raise InputError(f"--{name} applies to a folder, and {path} is not one.")
    capture = read(path, **source.options)
    timed, is_assumed = with_rate(capture, flags.rate)
    shown = capture if is_assumed else timed
    labels = rows_finder(Path(flags.manifest), lambda _: shown)(path) if flags.manifest else []
    if flags.manifest and not labels:
        raise InputError(f"No path in {flags.manifest} leads to {path}. Check its path column.")
    print(as_flags(describe_capture(shown)))
    for file in labels:
        print(f"{file.name}:", ", ".join(filter(None, map(file.fields.get, ("subject", "label")))))
    if flags.plot:
        from csijax.reporting.data_plots import plot_capture

        plot_capture(Path(flags.plot), path.name, drawable(path, capture, flags.rate), labels)


def _inspect_source(flags: absl_flags.FlagValues, path: Path, source: Source) -> None:
    if flags.plot and not source.has_labels:
        raise InputError(
            "A folder's plot needs --dataset, --pattern or --manifest. Or plot a file."
        )
    listing = source.list_files()
    segments = [file for file in listing.files if file.span]
    if flags.plot and segments:
        # Drawn first, because times that are all wrong leave nothing to describe.
        _plot_timelines(flags, path, segments)
    index, _ = make_index(source, listing)
    _print_dataset(flags, index, source.has_labels)
    if not source.has_labels:
        readable = [file.path for file in listing.files if file.path not in index.unused]
        print("", *map(as_flags, propose(path, readable)), sep="\n")
    if not segments:
        _plot_counts(flags, path, index)


def _print_dataset(flags: absl_flags.FlagValues, index: Index, has_labels: bool) -> None:
    print(describe_dataset(index, has_labels))
    lines, every_line = notes(index), notes(index, limit=None)
    if lines != every_line:
        lines = every_line if flags.all else [*lines, "Add --all to list them all."]
    if lines:
        print("", *map(as_flags, lines), sep="\n")
    if has_labels:
        print("", people_by_class([entry.recording for entry in index.entries]), sep="\n")


def _plot_counts(flags: absl_flags.FlagValues, path: Path, index: Index) -> None:
    if flags.plot:
        from csijax.reporting.data_plots import plot_counts

        name = path.resolve().name + (" (simulated)" if index.simulated else "")
        plot_counts(Path(flags.plot), name, [entry.recording for entry in index.entries])


def _plot_timelines(
    flags: absl_flags.FlagValues, folder: Path, segments: Sequence[LabelledFile]
) -> None:
    from csijax.reporting.data_plots import plot_timelines

    rows = grouped(segments, lambda segment: folder / segment.path)
    paths = list(rows)[:_MAX_TIMELINES]
    if len(rows) > len(paths):
        _logger.warning(
            "Drawing %d of %d captures. Inspect a file to draw another.", len(paths), len(rows)
        )
    captures = (drawable(path, read(path, **read_options(flags)), flags.rate) for path in paths)
    panels = (
        (capture, in_seconds(rows[path], capture))
        for path, capture in zip(paths, captures, strict=True)
    )
    plot_timelines(Path(flags.plot), panels, len(paths))
