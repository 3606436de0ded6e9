"""Time and memory for `csijax prepare --window` on one hour of capture.

    python benchmarks/windows.py

The capture is an Intel 5300 log of random values: 3 × 30 streams at 100 Hz.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from csijax.captures.intel import encode

RATE = 100
TARGET_SECONDS, TARGET_MEGABYTES = 10, 1000


def write_hour(path: Path) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for minute in range(60):
            parts = random.integers(-60, 60, (2, 60 * RATE, 30, 3, 1))
            file.write(encode(parts[0] + 1j * parts[1], 60 * minute + np.arange(60 * RATE) / RATE))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_hour(Path(folder, "walk.dat"))
        flags = ["--pattern={label}.dat", "--window=2", f"--out={folder}/data"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "csijax", "prepare", folder, *flags], check=True)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{seconds:.1f} s (target {TARGET_SECONDS}), {megabytes:.0f} MB (target {TARGET_MEGABYTES})"
    )


if __name__ == "__main__":
    main()
