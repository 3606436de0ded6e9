"""Time, core use and peak memory of `csijax prepare`, as the number of recordings grows.

    python benchmarks/prepare.py --data FOLDER --scratch FOLDER

`--data` holds wiar/, csi-har/, uabc/ and widar3-bvp/. All four go into one dataset. Each further
copy of a file is a few packets shorter than the last, or `prepare` would drop it as a duplicate.
"""

import contextlib
import csv
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import scipy.io
from absl import app, flags

from csijax.datasets import Dataset
from csijax.datasets.layouts import get_layout

_DATA = flags.DEFINE_string("data", None, "the folder of the four datasets", required=True)
_SCRATCH = flags.DEFINE_string("scratch", None, "a folder with 700 MB free for each copy")
_COPIES = flags.DEFINE_list("copies", ["1", "10"], "the sizes to measure, in copies of the data")

_FOLDERS = {"wiar": "wiar", "csi_har": "csi-har", "uabc": "uabc", "widar3_bvp": "widar3-bvp"}
_INTEL_RECORD_BYTES = 215


def write_variant(original: Path, target: Path, number: int) -> None:
    """A copy of `original` whose values differ for each `number`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    data = original.read_bytes()
    if number and data and original.suffix == ".mat":
        # Profiles are too short to trim.
        profile = scipy.io.loadmat(original)["velocity_spectrum_ro"] * (1 + number / 100)
        scipy.io.savemat(target, {"velocity_spectrum_ro": profile}, do_compression=True)
    elif original.suffix == ".dat":
        target.write_bytes(data[number * _INTEL_RECORD_BYTES :])
    else:
        target.write_bytes(data.split(b"\n", 3 * number)[-1])


def build_source(data: Path, source: Path, copies: int) -> Path:
    """Fills `source` and returns its manifest."""
    rows = [("path", "subject", "label")]
    for dataset, folder in _FOLDERS.items():
        for file in get_layout(dataset).list_files(data / folder).files:
            for number in range(copies):
                path = f"{number}/{folder}/{file.path}"
                write_variant(data / folder / file.path, source / path, number)
                rows.append((path, f"{dataset} {file.fields['subject']}", file.fields["label"]))
    with (source / "manifest.csv").open("w", newline="") as manifest:
        csv.writer(manifest).writerows(rows)
    return source / "manifest.csv"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> tuple[float, float, int]:
    """Seconds, cores in use on average, and the peak resident bytes of all its processes."""
    start, cpu_before, peak = time.perf_counter(), cpu_seconds(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    seconds = time.perf_counter() - start
    return seconds, (cpu_seconds() - cpu_before) / seconds, peak


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main(_: list[str]) -> None:
    print("copies  recordings  source MB  stored MB  seconds  cores  peak MB", flush=True)
    for copies in map(int, _COPIES.value):
        with tempfile.TemporaryDirectory(dir=_SCRATCH.value) as scratch:
            source, out = Path(scratch, "source"), Path(scratch, "out")
            manifest = build_source(Path(_DATA.value), source, copies)
            command = ["csijax", "prepare", str(source), f"--out={out}", f"--manifest={manifest}"]
            seconds, cores, peak = measure([sys.executable, "-m", *command])
            print(
                f"{copies:6}  {len(Dataset(out).recordings):10}  {megabytes(source):9.0f}  "
                f"{megabytes(out):9.0f}  {seconds:7.1f}  {cores:5.2f}  {peak / 1e6:7.0f}",
                flush=True,
            )


if __name__ == "__main__":
    app.run(main)
