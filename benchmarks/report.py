"""Measures the CPU time of a finished run's report, with all its figures and tables.

    python -m benchmarks.report RUN

The target is under a second for 16 classes, besides the imports, which a run loads while it trains.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from absl import app

from csijax.reporting.example_plots import EXAMPLES_PER_CLASS
from csijax.reporting.report import methods_paragraph, preload, write_report
from csijax.scoring.summary import read_summary


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(arguments):
    summary, random = read_summary(Path(arguments[1])), np.random.default_rng(0)
    # Noise of the default recipe's shape, which is the slowest kind of picture to compress.
    samples = {name: random.random((EXAMPLES_PER_CLASS, 64, 49)) for name in summary.per_class}
    print(f"imports: {cpu_seconds(preload):.2f} s")
    methods_paragraph(summary)  # imports the recipe's modules, which a run has loaded already
    with tempfile.TemporaryDirectory() as folder:
        times = [cpu_seconds(lambda: write_report(folder, summary, samples)) for _ in range(5)]
    print(f"report: {times[0]:.2f} s the first time, then {np.median(times[1:]):.2f} s")


if __name__ == "__main__":
    app.run(main)
