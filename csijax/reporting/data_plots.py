"""Plots of captures and of datasets, for checking them by eye."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import uniform_filter1d

from csijax.captures import Capture
from csijax.datasets.labels.listing import LabelledFile
from csijax.datasets.recording import Recording
from csijax.reporting.amplitudes import even_amplitudes
from csijax.reporting.descriptions import count_by_class
from csijax.reporting.figures import saved_figure

_MAX_SAMPLES = 20_000
_MOTION_SECONDS = 0.4
_MAX_TABLE_SIDE = 60


def motion(amplitudes: np.ndarray, seconds: float) -> np.ndarray:
    """How much evenly spaced (time, channel) amplitudes vary around each moment.

    Each packet is first divided by its mean, because the receiver's gain jumps when nothing moves.
    """
    level = amplitudes.mean(axis=1, keepdims=True) if amplitudes.shape[1] > 1 else amplitudes.mean()
    shape = amplitudes / np.where(level == 0, 1, level)
    window = max(3, round(_MOTION_SECONDS * len(shape) / seconds))
    change = shape - uniform_filter1d(shape, window, axis=0)
    return np.sqrt(np.maximum(uniform_filter1d(np.mean(change**2, axis=1), window), 0))


def plot_capture(path: Path, name: str, capture: Capture, labels: Sequence[LabelledFile]) -> None:
    """Amplitudes over time, and below them the motion with any `labels` over it."""
    amplitudes = even_amplitudes(capture, _MAX_SAMPLES)
    seconds = float(capture.times[-1])
    with saved_figure(path, 10, 5.5) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        low, high = np.percentile(amplitudes, [0.5, 99.5])
        picture = above.imshow(
            amplitudes.T,
            aspect="auto",
            origin="lower",
            extent=(0, seconds, 0, amplitudes.shape[1]),
            vmin=low,
            vmax=high,
        )
        is_channel = capture.quantity == "channel"
        figure.colorbar(picture, ax=above, label="amplitude" if is_channel else "power", pad=0.01)
        above.set(title=name, ylabel="subcarrier, by antenna" if is_channel else "velocity bin")
        _draw_motion(below, amplitudes, seconds, labels)
        below.set_xlabel("seconds from the first packet")


def plot_timelines(
    path: Path, panels: Iterable[tuple[Capture, Sequence[LabelledFile]]], count: int
) -> None:
    """The motion in each of `count` captures, with its labels over it."""
    with saved_figure(path, 10, 0.3 + 1.9 * count) as figure:
        rows = figure.subplots(count, squeeze=False)[:, 0]
        for axes, (capture, labels) in zip(rows, panels, strict=True):
            _draw_motion(axes, even_amplitudes(capture, _MAX_SAMPLES), capture.times[-1], labels)
            axes.set_title(labels[0].path, loc="left")
        rows[-1].set_xlabel("seconds from the first packet")


def _draw_motion(
    axes: Axes, amplitudes: np.ndarray, seconds: float, labels: Sequence[LabelledFile]
) -> None:
    values = motion(amplitudes, seconds)
    axes.plot(np.linspace(0, seconds, len(values)), values, color="black", linewidth=0.9)
    classes = sorted({file.fields["label"] for file in labels})
    right = seconds
    for file in labels:
        start, end = (file.span.start, file.span.end) if file.span else (0, seconds)
        end = end if math.isfinite(end) else max(start, seconds)
        # A label beyond the capture's end is the mistake that this plot is there to show.
        right = max(right, end)
        color = f"C{classes.index(file.fields['label'])}"
        axes.axvspan(start, end, facecolor=color, edgecolor="white", alpha=0.3)
        axes.text(
            (start + end) / 2,
            0.97,
            file.fields["label"],
            transform=axes.get_xaxis_transform(),
            rotation=90 if len(labels) > 8 else 0,
            ha="center",
            va="top",
            clip_on=True,
        )
    axes.set(xlim=(0, right), ylim=(0, 1.25 * values.max() or 1), ylabel="motion")


def plot_counts(path: Path, name: str, recordings: Sequence[Recording]) -> None:
    """The number of recordings of each class by each person."""
    labels, people, counts = count_by_class(recordings)
    people = [person or "nobody named" for person in people]
    columns, rows = (min(len(names), _MAX_TABLE_SIDE) for names in (people, labels))
    with saved_figure(path, 3.5 + 0.45 * columns, 1.8 + 0.3 * rows) as figure:
        axes = figure.subplots()
        picture = axes.imshow(counts, aspect="auto", cmap="Blues", vmin=0)
        figure.colorbar(picture, label="recordings")
        axes.set_title(name)
        if max(counts.shape) <= _MAX_TABLE_SIDE:
            axes.set_xticks(range(columns), people, rotation=45, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(rows), labels)
            for (row, column), count in np.ndenumerate(counts):
                color = "white" if count > counts.max() / 2 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=color)
        else:
            axes.set(xlabel="person", ylabel="class")
