"""Telling CSI from other columns by how values change over time and from column to column."""

import numpy as np

# Subcarriers as the capture tools give them, times the usual numbers of antenna pairs.
_USUAL_WIDTHS = {
    subcarriers * streams
    for subcarriers in (30, 48, 51, 52, 55, 56, 64, 108, 114, 234, 242, 256, 484, 996)
    for streams in (1, 2, 3, 4, 6, 8, 9)
}
_SAMPLE_ROWS = 128
_FEWEST_STEPS = 3
_MOST_CUT = 8  # columns at each end that may be left out only for differing from the rest
MOST_EXTRA = 32  # other columns around a buffer that is found by its null subcarriers


def is_usual(width: int) -> bool:
    """Whether a packet commonly has this many values."""
    return width in _USUAL_WIDTHS


def sample(table: np.ndarray) -> np.ndarray:
    """(2, row, column): rows from all over `table`, each with the row that follows it.

    Rows that are all zero, or have more gaps than the usual row, are passed over.
    """
    rows = np.arange(0, len(table) - 1, max(1, len(table) // _SAMPLE_ROWS))
    pairs = table[np.stack([rows, rows + 1])] if len(rows) else table[None][[0, 0]]
    pairs = pairs.reshape(*pairs.shape[:2], -1)
    gaps = np.isnan(pairs).sum(axis=2)
    sound = ((gaps == np.bincount(gaps.ravel()).argmax()) & pairs.any(axis=2)).all(axis=0)
    return (pairs[:, sound] if sound.any() else pairs).astype(np.result_type(table, float))


def csi_columns(rows: np.ndarray, by_distance: bool = True) -> np.ndarray:
    """The positions of the columns of a `sample` that behave like subcarriers.

    The tests lean towards a usual width, so that the quiet and the busy recordings of a dataset
    get the same columns.

    Args:
        rows: The sample.
        by_distance: Also leave out end columns that only lie far from their neighbours.
    """
    if rows.shape[2] < 2 or rows.shape[1] < _FEWEST_STEPS:
        return np.arange(rows.shape[2])
    rows = np.where(np.isfinite(rows), rows, 0)
    if (bins := _whole_fft(rows)) is not None:
        return bins
    is_foreign, is_doubtful = _unlike_csi(rows)
    kept = np.flatnonzero(~is_foreign)
    if not len(kept):
        return kept
    # Null subcarriers give no label away, so they stay where they make up a usual width.
    zeros = np.flatnonzero(~rows.any(axis=(0, 1)))
    for nulls in zeros[(kept[0] < zeros) & (zeros < kept[-1])], zeros:
        if is_usual(len(with_nulls := np.union1d(kept, nulls))):
            kept = with_nulls
            break
    if by_distance and len(kept) % 64:
        values = np.abs(rows[0]) if np.iscomplexobj(rows) else rows[0]
        kept = _without_summary(values, kept)
        kept = kept[_without_distant_ends(values[:, kept], is_doubtful[kept])]
        kept = _without_summary(values, kept)  # the columns just left out may have hidden it
    return kept if is_usual(len(kept)) else kept[~is_doubtful[kept]]


def steady(rows: np.ndarray) -> np.ndarray:
    """Which columns of a `sample` change far less often than the others."""
    changes = (rows[0] != rows[1]).mean(axis=0)
    # In a few rows, a weak subcarrier can repeat itself by chance.
    return np.asarray(changes < _upper_quartile(changes) / (4 if rows.shape[1] > 60 else 10))


def distances(values: np.ndarray, lag: int = 1) -> np.ndarray:
    """The mean absolute difference between each column and the one `lag` further on."""
    return _trimmed_mean(np.abs(values[:, lag:] - values[:, :-lag]))


def _trimmed_mean(values: np.ndarray) -> np.ndarray:
    """Each column's mean without its largest tenth, so that a damaged cell decides nothing."""
    return np.asarray(np.sort(values, axis=0)[: len(values) - (len(values) + 8) // 10].mean(axis=0))


def _standardised(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-30))


def _upper_quartile(values: np.ndarray) -> float:
    """What is typical of the subcarriers, even if they are only a third of the columns."""
    return float(np.sort(values)[3 * len(values) // 4]) if len(values) else 0.0


def _whole_fft(rows: np.ndarray) -> np.ndarray | None:
    """The columns with all the bins of one or more FFTs. Their nulls later tell their numbers.

    In either order, null bins lie near the multiples of 32 and mirror each other.
    """
    extra = rows.shape[2] % 64
    bins = np.arange(rows.shape[2] - extra)
    if not len(bins) or extra > MOST_EXTRA:
        return None
    levels, is_steady = _trimmed_mean(np.abs(rows[0])), steady(rows)
    is_null = is_steady | (levels > 3 * _upper_quartile(levels))
    windows = np.arange(extra + 1)[:, None] + bins
    mirrored = is_null[windows] & is_null[windows[:, -bins]]
    may_be_null = (bins + 5) % 32 <= 10
    is_zero = levels[windows] == 0
    is_label = is_steady[windows] & ~may_be_null & ~(mirrored & is_zero)
    # Where the nulls are zeros, as an ESP32's are, only the first two bins can hold junk.
    is_stuck = is_steady[windows] & ~is_zero & (bins > 1)
    is_label |= is_stuck & (is_zero.sum(axis=1) > 3 * is_stuck.sum(axis=1))[:, None]
    scores = (mirrored & may_be_null).sum(axis=1) * ~is_label.any(axis=1)
    return windows[scores.argmax()] if scores.max() > 2 else None


def _unlike_csi(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns are surely no subcarriers, and which others hold still.

    A label holds still, a clock only rises, and RSSI is whole among fractions.
    """
    is_steady, values = steady(rows), rows[0]
    gaps = distances(values)
    is_far = np.r_[True, gaps > 4 * _upper_quartile(gaps), True]
    if np.iscomplexobj(rows):
        is_foreign = ~rows.imag.any(axis=(0, 1)) & rows.imag.any()
    else:
        steps = rows[1] - values
        falls = (steps < 0).mean(axis=0)
        is_even = np.ptp(steps, axis=0) <= 1e-3 * steps.max(axis=0)
        rises = (falls <= 0.02) & ~is_steady & steps.any(axis=0) & (is_even | (len(steps) >= 20))
        # A filtered subcarrier can rise for a while too, but does so between its neighbours.
        is_foreign = rises & (is_even | is_far[:-1] | is_far[1:]) & (_upper_quartile(falls) > 0.15)
    changed = values != rows[1]
    changes = changed.sum(axis=0) / max(1, changed.any(axis=1).sum())  # rows may be written twice
    fractions = (values != np.round(values)).mean(axis=0)
    if _upper_quartile(fractions) > 0.7:
        is_foreign |= is_steady | (fractions == 0)
    elif changes.mean() > 0.5 or np.sort(changes)[len(changes) // 8] > 0.25:
        is_foreign |= is_steady
    else:
        # Rounded amplitudes of a quiet room can hold still too, but stay near their neighbours.
        is_foreign |= is_steady & is_far[:-1] & is_far[1:]
    return is_foreign, is_steady & ~is_foreign


def _without_summary(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`kept` without an end column that follows their total as only their mean or sum can."""
    sizes = np.abs(values[:, kept]).max(axis=1)
    values = values[sizes <= 100 * np.median(sizes)][:, kept]
    if min(values.shape) < 20:
        return kept
    total = _standardised(values.sum(axis=1, keepdims=True))
    errors = np.abs(_standardised(values) - total).mean(axis=0)
    is_summary = errors < np.sort(errors)[2] / 10
    return kept[int(is_summary[0]) : len(kept) - is_summary[-1]]


def _without_distant_ends(values: np.ndarray, is_doubtful: np.ndarray) -> slice:
    """The columns between those at the ends that do not continue the channel's curve."""
    width = values.shape[1]
    reach = min(_MOST_CUT, width // 4)
    if not reach:
        return slice(None)

    def cuts(is_break: np.ndarray) -> list[tuple[int, int]]:
        """Where the CSI may start and stop: at the ends, or at a break within reach of them."""
        breaks = np.flatnonzero(is_break) + 1
        starts, stops = [0, *breaks[breaks <= reach]], [*breaks[breaks >= width - reach], width]
        return sorted(((a, b) for a in starts for b in stops), key=lambda cut: cut[0] - cut[1])

    gaps = distances(values)
    courses = distances(_standardised(values))
    is_clear = gaps > max(10 * _upper_quartile(gaps), 2 * _upper_quartile(np.abs(values).mean(0)))
    start, stop = cuts(is_clear)[-1]
    # A lesser break, in level or in course over time, counts only if it leaves a usual width. If
    # the width is usual already, as 51 subcarriers and one more are, it must show in both.
    if is_usual(stop - start):
        is_break = (gaps > 5 * _upper_quartile(gaps)) & (courses > 3 * _upper_quartile(courses))
        # A deep fade in decibels is steep too, but for more than one step.
        is_break &= gaps > 2 * np.minimum(np.r_[np.inf, gaps[:-1]], np.r_[gaps[1:], np.inf])
    else:
        is_break = (gaps > 3 * np.median(gaps)) | (courses > 2.5 * np.median(courses))
        is_break |= is_doubtful[1:] | is_doubtful[:-1]
    inner = [(a, b) for a, b in cuts(is_clear | is_break) if start <= a and b <= stop]
    fitting = [(a, b) for a, b in inner[1:] if is_usual(b - a)]
    # Of equal widths, take the one that leaves the largest jumps outside.
    jumps = gaps / (gaps.mean() + 1e-30) + courses / (courses.mean() + 1e-30)
    best = min(fitting, key=lambda c: (c[0] - c[1], jumps[c[0] : c[1] - 1].sum()), default=None)
    return slice(*best or (start, stop))
