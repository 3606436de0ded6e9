"""Replays recordings as a damaged live stream, and measures each decision's time and the memory.

    taskset -c 0 python -m benchmarks.live --run runs/uabc_model --data data/uabc --format esp32

Recordings of 20 MHz are written end to end as an ESP32 log or a Nexmon pcap, with gaps and with
damaged records. That loop repeats, so its clock also restarts. A decision's CPU time runs from the
arrival of the bytes that end a movement to its event: parsing, motion, features, network, novelty.
"""

import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np
import psutil
from absl import app, flags

from benchmarks.race import print_row
from csijax import Capture
from csijax.cli.process import tune_for_training
from csijax.datasets import Dataset
from tests.captures import synthetic

_RUN = flags.DEFINE_string("run", None, "a trained run", required=True)
_DATA = flags.DEFINE_string("data", None, "a prepared dataset that it can label", required=True)
_FORMAT = flags.DEFINE_enum("format", "esp32", ["esp32", "pcap"], "of the stream")
_HOURS = flags.DEFINE_float("hours", 3, "how much to replay, without the gaps")
_CHUNK = flags.DEFINE_float("chunk", 3, "the seconds of packets that arrive at once")

_LOOP_SECONDS = 300
_GAP_SECONDS, _RECORDINGS_A_GAP = 30, 3
_DAMAGED_SHARE = 0.01
_PI_SUBCARRIERS = np.setdiff1d(np.arange(-28, 29), [-21, -7, 0, 7, 21])
_REPORTS = 6


def records_of(capture: Capture, start: float) -> list[bytes]:
    csi, times = capture.csi[:, :, 0, 0], start + capture.times
    bins = np.zeros((len(csi), 64), complex)
    if _FORMAT.value == "esp32":
        bins[:, capture.subcarriers] = np.round(csi)
        rows = map(synthetic.esp32_values, bins)
        return [
            synthetic.esp32_row(row, now, "classic").encode()
            for row, now in zip(rows, times, strict=True)
        ]
    bins[:, _PI_SUBCARRIERS] = np.round(csi * (1000 / np.abs(csi).mean()))
    packets = (synthetic.udp_packet(synthetic.nexmon_payload(row)) for row in bins)
    return list(map(synthetic.pcap_record, packets, times))


def damaged_loop(dataset: Dataset) -> tuple[list[bytes], float]:
    """The records, and the seconds that they cover."""
    rng, records, seconds = np.random.default_rng(0), [], 0.0
    for number, index in enumerate(rng.permutation(len(dataset.recordings))):
        capture = dataset.load(index)[0]
        records += records_of(capture, seconds + _GAP_SECONDS * (number // _RECORDINGS_A_GAP))
        seconds += capture.times[-1] + capture.times[1]
        if seconds > _LOOP_SECONDS:
            break
    for index in np.flatnonzero(rng.random(len(records)) < _DAMAGED_SHARE):
        cut = records[index][: rng.integers(len(records[index]))]
        records[index] = cut + rng.bytes(rng.integers(40))
    return records, seconds


def main(_: Sequence[str]) -> None:
    tune_for_training()
    from csijax.inference.live import watch

    records, seconds = damaged_loop(Dataset(_DATA.value))
    size = max(1, round(_CHUNK.value * len(records) / seconds))
    loop = [b"".join(records[start : start + size]) for start in range(0, len(records), size)]
    arrived = hours = 0.0

    def chunks() -> Iterator[bytes]:
        nonlocal arrived, hours
        yield synthetic.pcap_header() if _FORMAT.value == "pcap" else b""
        for chunk in itertools.cycle(loop):
            arrived, hours = time.process_time(), hours + seconds / len(loop) / 3600
            yield chunk

    print_row("Hours", "events", "median ms", "longest ms", "MB", "% of a core", header=True)
    milliseconds, reports, first = [], 0, (0.0, 0.0)
    for _event in watch(_RUN.value, chunks()):
        milliseconds.append(1000 * (time.process_time() - arrived))
        if len(milliseconds) == 1:
            first = (time.process_time(), hours)
        elif hours >= (reports + 1) * _HOURS.value / _REPORTS:
            load = (time.process_time() - first[0]) / (3600 * (hours - first[1]))
            memory = psutil.Process().memory_info().rss / 1e6
            figures = (np.median(milliseconds), max(milliseconds), memory, 100 * load)
            print_row(f"{hours:.2f}", len(milliseconds), *(f"{figure:.1f}" for figure in figures))
            reports += 1
            if reports == _REPORTS:
                break


if __name__ == "__main__":
    app.run(main)
