"""Small captures and manifests for the tests of datasets."""

import zlib
from pathlib import Path

import numpy as np

from csijax.captures.intel import encode


def write_capture(folder: Path, name: str, packets: int = 20) -> np.ndarray:
    """Writes an Intel log at 10 Hz whose values follow from `name`, and returns those."""
    parts = np.random.default_rng(zlib.crc32(name.encode())).integers(
        -99, 99, (2, packets, 30, 2, 1)
    )
    csi = parts[0] + 1j * parts[1]
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(encode(csi, 1234.567891 + np.arange(packets) / 10))
    return csi


def write_captures(folder: Path, *names: str) -> Path:
    for name in names:
        write_capture(folder, name)
    return folder


def write_amplitudes(folder: Path, name: str, packets: int = 200) -> np.ndarray:
    """Writes a table with no timestamps, and returns its values."""
    values = np.random.default_rng(zlib.crc32(name.encode())).integers(1, 99, (packets, 52)) / 4
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / name, values, fmt="%g", delimiter=",")
    return values


def write_manifest(folder: Path, *lines: str) -> Path:
    path = folder / "manifest.csv"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def amplitudes(packets: int, seed: int = 0, width: int = 52) -> np.ndarray:
    """Values that any reader takes for CSI: smooth across subcarriers, with noise."""
    noise = np.random.default_rng(seed).normal(size=(packets, width))
    return (20 + 5 * np.sin(np.arange(width) / 6) + noise).astype(np.float32)


def write_dated(folder: Path, name: str, seconds: int) -> np.ndarray:
    """Writes a capture at 8 Hz that begins on 2024-05-01 at noon UTC, and returns its values."""
    values = amplitudes(8 * seconds)
    np.savez(folder / name, csi=values, timestamps=1714564800 + np.arange(len(values)) / 8)
    return values
