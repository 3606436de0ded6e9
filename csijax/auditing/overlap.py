"""How much of a capture's windows or segments is also on another side."""

import math
from collections.abc import Sequence

import numpy as np

from csijax.auditing.placements import PlacedRecording
from csijax.captures.timing import Span, split_segment
from csijax.datasets.names import group_numbers

_WHOLE = Span(0, math.inf)
_ROUNDING = 1e-4  # Windows that abut at 0.30000000000000004 do not overlap.


def shares_on_other_sides(placements: Sequence[PlacedRecording]) -> np.ndarray:
    """For each placement, the share of it that another side also holds.

    Windows are compared within their recording, which works in any unit. The segments of a capture
    are compared as wholes.
    """
    sides = group_numbers([placement.side for placement in placements])
    recordings = group_numbers([placement.recording.name for placement in placements])
    shares = _shares([placement.window for placement in placements], recordings, sides)
    # A recording whose windows are on several sides would overlap itself.
    first_sides = sides[np.unique(recordings, return_index=True)[1]]
    is_divided = np.isin(recordings, recordings[sides != first_sides[recordings]])
    if undivided := [placements[row].recording for row in np.flatnonzero(~is_divided).tolist()]:
        segments = [split_segment(recording.name)[1] for recording in undivided]
        captures = group_numbers([recording.capture for recording in undivided])
        shares[~is_divided] = _shares(segments, captures, sides[~is_divided])
    return np.where(shares > _ROUNDING, shares, 0)


def _shares(spans: Sequence[Span | None], tracks: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Computes the share of each span that other sides cover on the same track."""
    # The tracks are laid end to end, so that one pass serves them all.
    edges = np.array([(span.start, span.end) for span in (given or _WHOLE for given in spans)])
    lengths = np.ones(tracks.max() + 1)
    np.maximum.at(lengths, tracks, 2 * np.where(np.isfinite(edges), edges, 0).max(axis=1))
    edges = np.minimum(edges / lengths[tracks, None], 1) + tracks[:, None]
    shares = np.zeros(len(edges))
    for side in np.unique(sides):
        these, others = edges[sides == side], edges[sides != side]
        if len(others):
            covered = np.diff(_covered_until(these, others))
            shares[sides == side] = (covered / np.diff(these))[:, 0]
    return shares


def _covered_until(times: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How much of the time before each of `times` lies in any of the (start, end) `edges`."""
    # Each edge is raised to the highest before it, which leaves intervals that do not overlap.
    knots = np.maximum.accumulate(edges[edges[:, 0].argsort()].ravel())
    steps = np.diff(knots, prepend=0)
    steps[::2] = 0
    return np.interp(times, knots, steps.cumsum())
