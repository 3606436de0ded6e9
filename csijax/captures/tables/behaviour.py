"""Telling CSI from other columns by how values change over time and from column to column."""

import numpy as np

# Subcarriers as the capture tools give them, times the usual numbers of antenna pairs.
_USUAL_WIDTHS = {
    subcarriers * streams
    for subcarriers in (30, 48, 51, 52, 55, 56, 64, 108, 114, 234, 242, 256, 484, 996)
    for streams in (1, 2, 3, 4, 6, 8, 9)
}
_SAMPLE_ROWS = 128
_FEWEST_ROWS = 4
_MOST_CUT = 8  # columns at each end that may be left out only for differing from the rest
_MOST_EXTRA = 32  # other columns around a buffer that is found by its null subcarriers
# The null bins of each size of FFT, in ascending order and in FFT order.
_NULL_BINS = [
    np.roll((offsets < first) | (offsets > last), shift)
    for half, first, last in ((32, 1, 26), (32, 1, 28), (64, 2, 58), (128, 2, 122))
    for offsets in [np.abs(np.arange(-half, half))]
    for shift in (0, half)
]


def is_usual(width: int) -> bool:
    """Whether a packet commonly has this many values."""
    return width in _USUAL_WIDTHS


def sample(table: np.ndarray) -> np.ndarray:
    """(2, row, column): rows from all over `table`, each with the row that follows it.

    Rows that are all zero, or have more gaps than the usual row, are passed over.
    """
    rows = np.arange(0, len(table) - 1, max(1, len(table) // _SAMPLE_ROWS))
    pairs = table[np.stack([rows, rows + 1])] if len(rows) else table[None][[0, 0]]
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
    width = rows.shape[2]
    if width < 2 or rows.shape[1] < _FEWEST_ROWS - 1:
        return np.arange(width)
    rows = np.where(np.isfinite(rows), rows, 0)
    # A whole FFT stays whole, as its null bins later tell the subcarriers' numbers.
    if width >= 64:
        levels = _trimmed_mean(np.abs(rows[0]))
        if found := find_window(steady(rows) | (levels > 3 * _upper_quartile(levels)), _NULL_BINS):
            return found[1] + np.arange(len(_NULL_BINS[found[0]]))
    kept = np.flatnonzero(~_unlike_csi(rows))
    if not len(kept):
        return kept
    span = np.arange(kept[0], kept[-1] + 1)
    if width % 64 == 0 and (len(kept) < len(span) or not is_usual(len(span))):
        return np.arange(width)
    if is_usual(len(span)):
        kept = span
    by_distance = by_distance and len(kept) % 64 != 0
    return kept[_without_distant_ends(rows[0][:, kept])] if by_distance else kept


def steady(rows: np.ndarray) -> np.ndarray:
    """Which columns of a `sample` change far less often than the others."""
    changes = (rows[0] != rows[1]).mean(axis=0)
    return np.asarray(changes < _upper_quartile(changes) / 10)


def find_window(is_null: np.ndarray, templates: list[np.ndarray]) -> tuple[int, int] | None:
    """Which template of null columns `is_null` contains and at what offset, if any fits well."""
    best, best_score = None, 0
    for index, nulls in enumerate(templates):
        if 0 <= len(is_null) - len(nulls) <= _MOST_EXTRA:
            windows = np.lib.stride_tricks.sliding_window_view(is_null, len(nulls))
            scores = nulls.sum() - 2 * (windows != nulls).sum(axis=1)
            if scores.max() > best_score:
                best, best_score = (index, int(scores.argmax())), scores.max()
    return best


def distances(values: np.ndarray, lag: int = 1) -> np.ndarray:
    """The mean absolute difference between each column and the one `lag` further on."""
    return _trimmed_mean(np.abs(values[:, lag:] - values[:, :-lag]))


def _trimmed_mean(values: np.ndarray) -> np.ndarray:
    """Each column's mean without its largest tenth, so that a damaged cell decides nothing."""
    return np.asarray(np.sort(values, axis=0)[: len(values) - (len(values) + 8) // 10].mean(axis=0))


def _upper_quartile(values: np.ndarray) -> float:
    """What is typical of the subcarriers, even if they are only a third of the columns."""
    return float(np.sort(values)[3 * len(values) // 4]) if len(values) else 0.0


def _unlike_csi(rows: np.ndarray) -> np.ndarray:
    """Which columns hold still (a label), only rise (a clock) or are whole among fractions."""
    if np.iscomplexobj(rows):
        return ~np.asarray(rows.imag.any(axis=(0, 1))) & rows.imag.any()
    steps = rows[1] - rows[0]
    falls = (steps < 0).mean(axis=0)
    is_even = np.ptp(steps, axis=0) <= 1e-3 * steps.max(axis=0)
    rises = (falls <= 0.02) & steps.any(axis=0) & (is_even | (len(steps) >= 20))
    fractions = (rows[0] != np.round(rows[0])).mean(axis=0)
    is_fine = _upper_quartile(fractions) > 0.7
    unlike = steady(rows) | (rises & (_upper_quartile(falls) > 0.15)) | (is_fine & (fractions == 0))
    if unlike.any() and not is_fine and is_usual(len(unlike)):
        # Rounded amplitudes of a quiet room can hold still too, but stay near their neighbours.
        gaps = distances(rows[0])
        is_far = np.maximum(np.r_[0, gaps], np.r_[gaps, 0]) > 4 * _upper_quartile(gaps)
        unlike &= is_far | (~steps.any(axis=0) & (_upper_quartile(falls) > 0.3))
    return np.asarray(unlike)


def _without_distant_ends(values: np.ndarray) -> slice:
    """The columns between those at the ends that do not continue the channel's curve."""
    width = values.shape[1]
    reach = min(_MOST_CUT, width // 4)
    if not reach:
        return slice(None)
    values = np.abs(values) if np.iscomplexobj(values) else values
    gaps = distances(values)
    is_break = gaps > max(10 * _upper_quartile(gaps), 2 * _upper_quartile(np.abs(values).mean(0)))
    starts, stops = _cuts(is_break, reach)
    start, stop = max(starts), min(stops)
    # A lesser break, in level or in course over time, counts only if it leaves a usual width. If
    # the width is usual already, as 51 subcarriers and one more are, it must be clear in both.
    courses = distances((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-30))
    if is_usual(stop - start):
        is_break = (gaps > 5 * _upper_quartile(gaps)) & (courses > 3 * _upper_quartile(courses))
    else:
        is_break |= (gaps > 3 * np.median(gaps)) | (courses > 2.5 * np.median(courses))
    starts, stops = _cuts(is_break, reach)
    cuts = [(a, b) for a in {start, *starts} for b in {stop, *stops} if start <= a and b <= stop]
    fitting = [(a, b) for a, b in cuts if is_usual(b - a) and b - a < stop - start]
    return slice(*max(fitting, key=lambda ends: ends[1] - ends[0], default=(start, stop)))


def _cuts(is_break: np.ndarray, reach: int) -> tuple[list[int], list[int]]:
    """Where the CSI may start and stop: at the ends, or at a break within `reach` of them."""
    width, breaks = len(is_break) + 1, np.flatnonzero(is_break) + 1
    return [0, *breaks[breaks <= reach]], [width, *breaks[breaks >= width - reach]]
