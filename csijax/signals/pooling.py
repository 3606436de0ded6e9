"""From a recording's examples back to the recording."""

import numpy as np


def mean_by_owner(rows: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Averages the rows of each recording's examples, in ascending order of their `owners`."""
    _, positions, counts = np.unique(owners, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), *rows.shape[1:]))
    np.add.at(sums, positions, rows)
    return sums / counts.reshape(-1, *[1] * (rows.ndim - 1))
