"""Which copies `csijax audit` finds, and how long it takes on many recordings.

    python -m benchmarks.audit edits --data wiar,csi_har,uabc
    python -m benchmarks.audit scale --data wiar,csi_har,uabc --scratch FOLDER

`edits` hides an edited copy of some recordings in each prepared dataset. `scale` makes up
recordings with the spectra of the real ones but random phases, so that none is another's copy,
and plants trimmed and rescaled copies among them. It keeps them in `--scratch` for the next time.
"""

import dataclasses
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.fft
from absl import app, flags

from csijax.captures import Capture
from csijax.datasets import Dataset, Recording
from csijax.datasets.duplicates.search import find_matches
from csijax.datasets.duplicates.sketches import Sketches, sketch, write_sketches
from csijax.datasets.storage.index import is_prepared, write_index
from csijax.files import write_csv

_DATA = flags.DEFINE_list("data", None, "prepared datasets", required=True)
_SCRATCH = flags.DEFINE_string("scratch", "audit-benchmark", "a folder for made-up datasets")
_SIZES = flags.DEFINE_list("sizes", ["5000", "50000"], "numbers of recordings")

_COPIES = 100
_PEOPLE, _CLASSES, _WINDOWS = 50, 10, 5
_random = np.random.default_rng(0)


def noisy(values: np.ndarray, share: float) -> np.ndarray:
    """With noise of this share of the usual change from packet to packet."""
    return values + _random.normal(0, share * np.abs(np.diff(values, axis=0)).mean(), values.shape)


_EDITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "the middle half": lambda x: x[len(x) // 4 : -len(x) // 4],
    "at most 64 packets of the second half": lambda x: x[len(x) // 2 :][:64],
    "scaled and offset": lambda x: 0.37 * x + 5,
    "each stream standardised": lambda x: (x - x.mean(0)) / (x.std(0) + 1e-9),
    "each packet scaled to one power": lambda x: x / np.linalg.norm(x, axis=1, keepdims=True),
    "decibels": lambda x: 20 * np.log10(np.abs(x) + 1e-3),
    "rounded to integers": np.round,
    "streams in another order": lambda x: x[:, ::-1],
    "every other stream": lambda x: x[:, ::2],
    "every third stream": lambda x: x[:, ::3],
    "noise of 10%": lambda x: noisy(x, 0.1),
    "noise of 50%": lambda x: noisy(x, 0.5),
    "2% of the packets lost": lambda x: x[_random.random(len(x)) > 0.02],
    "every other packet": lambda x: x[::2],
    "a moving mean of 3": lambda x: (x[2:] + x[1:-1] + x[:-2]) / 3,
}


def amplitudes(capture: Capture) -> np.ndarray:
    return np.abs(capture.csi).reshape(len(capture.csi), -1)


def sketch_of(values: np.ndarray, quantity: str = "channel") -> np.ndarray:
    return sketch(Capture(values.astype(np.float32), np.empty(0), None, "array", quantity))


def edits(datasets: list[Dataset]) -> None:
    print("edit", *(dataset.path.name for dataset in datasets), "wrong pairs", sep=" | ")
    trials = []
    for dataset in datasets:
        sketches = dataset.sketches()
        known = {(match.first, match.second) for match in find_matches(sketches)}
        alone = np.setdiff1d(range(len(sketches)), list(known))
        chosen = _random.choice(alone, _COPIES, replace=False).tolist()
        captures = [dataset.load(index)[0] for index in chosen]
        trials.append(([sketches[i] for i in range(len(sketches))], known, chosen, captures))
    for name, edit in _EDITS.items():
        cells, wrong = [], 0
        for originals, known, chosen, captures in trials:
            copies = [sketch_of(edit(amplitudes(c)), c.quantity) for c in captures]
            found = {(m.first, m.second) for m in find_matches(Sketches.of(originals + copies))}
            planted = {(index, len(originals) + i) for i, index in enumerate(chosen)}
            cells.append(len(found & planted))
            wrong += len(found - planted - known)
        print(name, *cells, wrong, sep=" | ", flush=True)


def made_up(datasets: list[Dataset], count: int) -> Iterator[np.ndarray]:
    real = [(dataset, index) for dataset in datasets for index in range(len(dataset.recordings))]
    for (dataset, index), part in zip(real, np.array_split(range(count), len(real)), strict=True):
        values = amplitudes(dataset.load(index)[0])
        packets = scipy.fft.prev_fast_len(len(values), real=True)
        spectra = scipy.fft.rfft(values[:packets], axis=0)
        for _ in part:
            turns = np.exp(2j * np.pi * _random.random((len(spectra), 1))).astype(np.complex64)
            turns[0] = 1
            yield scipy.fft.irfft(spectra * turns, packets, axis=0)


def write_dataset(datasets: list[Dataset], count: int, folder: Path) -> None:
    """An index, sketches and a table of shuffled windows. The shards are the first dataset's."""
    sketches, copies, names = [], [], []
    for number, values in enumerate(made_up(datasets, count - _COPIES)):
        sketches.append(sketch_of(values))
        names.append(f"{number}.dat")
        if number % (count // _COPIES - 1) == 0 and len(copies) < _COPIES:
            copies.append(sketch_of(1.7 * values[len(values) // 5 :]))
    names += [f"{i * (count // _COPIES - 1)}.dat copy" for i in range(_COPIES)]
    index = datasets[0].index
    entries = [
        dataclasses.replace(
            index.entries[i % len(index.entries)],
            recording=Recording(name, f"p{i * _PEOPLE // count}", f"c{i % _CLASSES}", name),
            started=2e9 + 60 * i,
        )
        for i, name in enumerate(names)
    ]
    windows = [
        {"recording": name, "start": start, "end": start + 2, "split": side}
        for name in names
        for start, side in enumerate(_random.choice(["train", "train", "test"], _WINDOWS))
    ]
    write_csv(folder / "windows.csv", windows)
    for shard in {entry.shard for entry in entries}:
        shutil.copy(datasets[0].path / shard, folder)
    write_sketches(folder, Sketches.of(sketches + copies))
    write_index(folder, dataclasses.replace(index, entries=entries, copies=[]))


def timed_audit(*arguments: str) -> tuple[float, dict]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "csijax", "audit", "--json", *arguments]
    printed = subprocess.run(command, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, json.loads(printed)


def scale(datasets: list[Dataset]) -> None:
    print("recordings | packets | seconds | with windows | copies found | wrong pairs")
    for count in map(int, _SIZES.value):
        folder = Path(_SCRATCH.value, str(count))
        if not is_prepared(folder):
            write_dataset(datasets, count, folder)
        seconds, result = timed_audit(f"--data={folder}")
        with_windows, _ = timed_audit(f"--data={folder}", f"--assignment={folder}/windows.csv")
        pairs = [
            sorted(name for names in case["recordings"].values() for name in names)
            for finding in result["findings"]
            if finding["kind"] == "near_identical"
            for case in finding["cases"]
        ]
        right = sum(second == f"{first} copy" for first, second in pairs)
        packets = len(Dataset(folder).sketches().values)
        print(
            f"{count:,} | {packets:,} | {seconds:.1f} | {with_windows:.1f} | "
            f"{right} of {_COPIES} | {len(pairs) - right}",
            flush=True,
        )


def main(arguments: list[str]) -> None:
    tasks = {"edits": edits, "scale": scale}
    if len(arguments) != 2 or arguments[1] not in tasks:
        raise app.UsageError("Choose edits or scale.")
    tasks[arguments[1]]([Dataset(folder) for folder in _DATA.value])


if __name__ == "__main__":
    app.run(main)
