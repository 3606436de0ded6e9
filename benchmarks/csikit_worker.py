"""Reads and times files with CSIKit, in a Python of its own: CSIKit 2.5 needs NumPy 1.

Each line of input is JSON: a reader's name, a capture, and a .npy file for its CSI or null.
The reply is a line with the seconds that reading took.
"""

import contextlib
import json
import sys
import time

import numpy as np
from CSIKit import reader

for request in sys.stdin:
    name, capture, result = json.loads(request)
    # Like csijax, leave the pilots as they were recorded.
    options = {"interpolate": False} if name.startswith("Feit") else {}
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        frames = getattr(reader, name)().read_file(capture, **options).frames
    csi = np.array([frame.csi_matrix for frame in frames])
    seconds = time.perf_counter() - start
    if result:
        np.save(result, csi)
    print(seconds, flush=True)
