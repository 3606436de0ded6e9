"""From arrays in memory to a score on new people, and a report."""

import dataclasses
import tempfile
from pathlib import Path

import csijax

# Simulated stand-ins for your own arrays: (time, subcarrier, rx, tx) for each recording.
with tempfile.TemporaryDirectory() as folder:
    csijax.datasets.simulate(folder, people=4, repetitions=4, activities=3)
    files = sorted(Path(folder).glob("*/*.dat"))
    signals = [csijax.read(file).csi for file in files]
labels = [file.stem.partition("_")[0] for file in files]
people = [file.parent.name for file in files]

data = csijax.Dataset.from_arrays(signals, labels, people, rate=100)

config = dataclasses.replace(csijax.load_config(), max_steps=60)  # short, for the example
results = csijax.crossval(data, config=config)

print(results)
print("These scores are from SIMULATED data. The report is", results.write_report("report"))
