"""Times `csijax.read` against csiread and CSIKit, on a small and a large file of each format.

    python -m venv old && old/bin/pip install 'numpy<2' CSIKit
    python -m benchmarks.reading --csikit_python old/bin/python

The files are synthetic, with random CSI. Readers take turns, and each must first be seen to read
the same values. Times run from a path to an array of CSI, with the file in the page cache.
"""

import dataclasses
import functools
import json
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import csiread
import numpy as np
from absl import app, flags

import csijax
from tests.captures import synthetic

Reader = Callable[[str], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Case:
    """A format, with its peers set up as well as its layout allows.

    Attributes:
        small_packets: The length of a typical recording of one activity.
        csiread: Reads the file with csiread, if that knows the format.
        csikit: The name of CSIKit's reader.
        align: Rearranges a peer's CSI as csijax's, given the peer's name and the subcarriers.
    """

    small_packets: int
    csiread: Reader | None
    csikit: str
    align: Callable[[str, np.ndarray, np.ndarray], np.ndarray]


def _with_csiread(kind: type, *arguments: object, **keywords: object) -> Reader:
    def read(path: str) -> np.ndarray:
        log = kind(path, *arguments, if_report=False, **keywords)
        log.read()
        return np.asarray(log.csi)

    return read


def _picoscenes_with_csiread(path: str) -> np.ndarray:
    log = csiread.Picoscenes(path, {"CSI": [56, 2, 1]}, if_report=False)
    log.read()
    # It means to leave out the pilots, and takes out other subcarriers from the sixth on.
    return log.raw["CSI"]["CSI"][:, :5]


def _as_it_is(_: str, csi: np.ndarray, __: np.ndarray) -> np.ndarray:
    return csi


def _align_atheros(peer: str, csi: np.ndarray, _: np.ndarray) -> np.ndarray:
    # Both peers keep the values in stored order, and CSIKit adds one to each part.
    return csi.reshape(len(csi), 56, 2, 3).swapaxes(2, 3) - (1 + 1j) * (peer == "CSIKit")


def _align_nexmon(_: str, csi: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    return csi[:, subcarriers]


def _align_esp32(peer: str, csi: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    # CSIKit takes the first of each pair for the real part.
    return (1j * csi.conj() if peer == "CSIKit" else csi)[:, subcarriers]


_CASES = {
    "intel": Case(300, _with_csiread(csiread.Intel, 3, 1), "IWLBeamformReader", _as_it_is),
    "feitcsi": Case(500, None, "FeitCSIBeamformReader", _as_it_is),
    "picoscenes": Case(500, _picoscenes_with_csiread, "PicoScenesBeamformReader", _as_it_is),
    "atheros": Case(400, _with_csiread(csiread.Atheros, 3, 2), "ATHBeamformReader", _align_atheros),
    "pcap": Case(
        1000, _with_csiread(csiread.Nexmon, "43455c0", 20), "NEXBeamformReader", _align_nexmon
    ),
    "pcap_float": Case(
        300, _with_csiread(csiread.Nexmon, "4366c0", 80), "NEXBeamformReader", _align_nexmon
    ),
    "esp32": Case(
        800, _with_csiread(csiread.ESP32, csi_only=True), "CSVBeamformReader", _align_esp32
    ),
}

_FORMATS = flags.DEFINE_list("formats", list(_CASES), "The formats to time.")
_MEGABYTES = flags.DEFINE_integer("megabytes", 200, "The size of the large file; 0 for none.")
_PACKETS = flags.DEFINE_integer("packets", None, "The length of the small file, if not the usual.")
_PREFIX = flags.DEFINE_float("csikit_megabytes", 0.2, "How much of the large file CSIKit reads.")
_SMALL_ROUNDS = flags.DEFINE_integer("small_rounds", 5, "Turns each reader takes at a small file.")
_LARGE_ROUNDS = flags.DEFINE_integer("large_rounds", 3, "Turns each takes at a large file.")
_CSIKIT_PYTHON = flags.DEFINE_string("csikit_python", None, "A Python with CSIKit.", required=True)
_TURN_SECONDS = 0.05


def _restamped(format: str, record: bytes, microseconds: int) -> bytes:
    if format == "esp32":
        fields = record.split(b",")
        return b",".join([*fields[:18], b"%d" % microseconds, *fields[19:]])
    if format.startswith("pcap"):
        return struct.pack("<II", *divmod(microseconds, 10**6)) + record[8:]
    offset = {"intel": 3, "atheros": 2, "feitcsi": 88, "picoscenes": 165}[format]
    return record[:offset] + struct.pack("<I", microseconds) + record[offset + 4 :]


def _write(folder: Path, format: str, megabytes: float | None) -> dict[str, Path]:
    """Each reader's file: the small file's packets, repeated at 1 kHz to fill `megabytes`."""
    header, records = synthetic.in_pieces(format, _PACKETS.value or _CASES[format].small_packets)

    def write(name: str, start: bytes, size: float | None) -> Path:
        count = round(size * 1e6 / np.mean([*map(len, records)])) if size else len(records)
        with (folder / name).open("wb") as file:
            file.write(start)
            file.writelines(
                _restamped(format, records[n % len(records)], 1000 * n) for n in range(count)
            )
        return folder / name

    # csiread rejects the header row of an ESP32 log, and CSIKit needs it.
    whole = write("whole", b"" if format == "esp32" else header, megabytes)
    prefix = write("prefix", header, megabytes and min(megabytes, _PREFIX.value))
    return {"csijax": whole, "csiread": whole, "CSIKit": prefix}


def _seconds(read: Reader, path: Path) -> float:
    """The median time of one call, in a turn of at least one."""
    times: list[float] = []
    while sum(times) < _TURN_SECONDS:
        start = time.perf_counter()
        read(str(path))
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _ask_csikit(worker: subprocess.Popen, case: Case, path: Path, result: str | None) -> float:
    print(json.dumps([case.csikit, str(path), result]), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def _check(capture: csijax.Capture, case: Case, peer: str, csi: np.ndarray) -> None:
    assert not capture.dropped
    assert peer == "CSIKit" or len(csi) == len(capture.csi)
    rows = np.linspace(0, len(csi) - 1, 1000).astype(int)
    aligned = case.align(peer, csi[rows], capture.subcarriers)
    ours = capture.csi[rows, : aligned.shape[1]]
    np.testing.assert_array_equal(aligned.ravel(), ours.ravel(), err_msg=peer)


def _measure(
    case: Case, files: dict[str, Path], rounds: int, worker: subprocess.Popen
) -> np.ndarray:
    """The megabytes per second of csijax, csiread and CSIKit."""
    csikit = functools.partial(_ask_csikit, worker, case, files["CSIKit"])
    result = f"{files['CSIKit']}.npy"
    csikit(result)
    capture = csijax.read(files["csijax"])
    _check(capture, case, "CSIKit", np.load(result))
    if case.csiread:
        _check(capture, case, "csiread", case.csiread(str(files["csiread"])))
    del capture

    turns = [
        (
            _seconds(lambda path: csijax.read(path).csi, files["csijax"]),
            _seconds(case.csiread, files["csiread"]) if case.csiread else np.nan,
            csikit(None),
        )
        for _ in range(rounds)
    ]
    return [path.stat().st_size / 1e6 for path in files.values()] / np.median(turns, axis=0)


def main(_: list[str]) -> None:
    print(f"MB/s. Of a large file, CSIKit reads only the first {_PREFIX.value:g} MB.")
    print("nan: csiread does not read the format.")
    print("| Format | File, MB | csijax | csiread | CSIKit | vs csiread | vs CSIKit |")
    command = [_CSIKIT_PYTHON.value, Path(__file__).with_name("csikit_worker.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as worker:
        _report(worker)


def _report(worker: subprocess.Popen) -> None:
    sizes = [(None, _SMALL_ROUNDS.value), (_MEGABYTES.value, _LARGE_ROUNDS.value)]
    for format in _FORMATS.value:
        for megabytes, rounds in sizes if _MEGABYTES.value else sizes[:1]:
            with tempfile.TemporaryDirectory() as folder:
                files = _write(Path(folder), format, megabytes)
                size = files["csijax"].stat().st_size / 1e6
                ours, first, second = _measure(_CASES[format], files, rounds, worker)
            print(
                f"| {format} | {size:.3g} | {ours:.0f} | {first:.0f} | {second:.1f} "
                f"| {ours / first:.1f}× | {ours / second:.0f}× |",
                flush=True,
            )


if __name__ == "__main__":
    app.run(main)
