"""Times each imaging method against pyts, SciPy, or matplotlib with Pillow.

    python -m benchmarks.imaging --methods rp,mtf --shapes 128x64,512x224 [--nokeep_memory]

Both sides get the same float64 NumPy array, so csijax's time includes checking and converting
it. pyts returns float64 and csijax float32. "÷ write" compares csijax's time with that of a
jitted function which only fills an array of the same size.
"""

import functools
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from absl import app, flags

from benchmarks.race import Job, print_row, race, seconds_taken, worker

PYTS_METHODS = ("rp", "gasf", "gadf", "mtf")
METHODS = (*PYTS_METHODS, "stft", "pseudocolor")
# Pseudocolour takes matrices with CSI-HAR's subcarriers, and makes its paper's images.
SUBCARRIERS, SIDE = 52, 64

_METHODS = flags.DEFINE_list("methods", list(METHODS), "The methods to time.")
_SHAPES = flags.DEFINE_list(
    "shapes", ["128x64", "4096x64", "512x224", "128x512"], "Each as SERIESxSAMPLES."
)
_KEEP_MEMORY = flags.DEFINE_bool("keep_memory", True, "Keep freed memory, on both sides.")
_ROUNDS = flags.DEFINE_integer("rounds", 5, "Turns for each contender.", lower_bound=1)
flags.register_validator("methods", lambda names: set(names) <= set(METHODS), f"from {METHODS}")


def make_input(method: str, shape: tuple[int, int]) -> np.ndarray:
    """Random walks on a grid that float32 holds exactly, so that no value changes its colour."""
    full_shape = (*shape, SUBCARRIERS) if method == "pseudocolor" else shape
    return (64 * np.random.default_rng(0).standard_normal(full_shape)).round().cumsum(1) / 1024


def job(function: Callable[[np.ndarray], Any], method: str, shape: tuple[int, int]) -> Job:
    run = functools.partial(function, make_input(method, shape))
    first, second = seconds_taken(run), seconds_taken(run)
    return Job(run, np.array(run()[:8]), max(first - second, 0))


def csijax_function(method: str) -> Callable[[np.ndarray], Any]:
    from csijax import imaging

    if method == "pseudocolor":
        return functools.partial(imaging.pseudocolor, size=SIDE)
    return getattr(imaging, "recurrence_plot" if method == "rp" else method)


def csijax_job(method: str, shape: tuple[int, int]) -> Job:
    function = csijax_function(method)
    return job(lambda x: function(x).block_until_ready(), method, shape)


def peer_job(method: str, shape: tuple[int, int]) -> Job:
    if method == "pseudocolor":
        return job(matplotlib_pseudocolor, method, shape)
    if method == "stft":
        from scipy.signal import stft

        return job(lambda x: np.abs(stft(x, nperseg=10)[2]), method, shape)
    from pyts import image

    transformer = {
        "rp": image.RecurrencePlot(),
        "gasf": image.GramianAngularField(),
        "gadf": image.GramianAngularField(method="difference"),
        "mtf": image.MarkovTransitionField(n_bins=8),
    }[method]
    return job(transformer.transform, method, shape)


def matplotlib_pseudocolor(matrices: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps, colors
    from PIL import Image

    viridis, images = colormaps["viridis"], []
    for matrix in matrices:
        image = Image.fromarray(viridis(colors.Normalize()(matrix), bytes=True)).convert("RGB")
        images.append(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    return np.array(images) / np.float32(255)


def write_seconds(method: str, shape: tuple[int, int]) -> float:
    import jax

    output = jax.eval_shape(csijax_function(method), make_input(method, shape))
    fill = jax.jit(lambda start: start + jax.lax.broadcasted_iota(float, output.shape, 1))
    runs = [seconds_taken(lambda: fill(1.0).block_until_ready()) for _ in range(15)]
    return statistics.median(runs[-5:])  # The heap grows during the first.


def main(_: list[str]) -> None:
    columns = "csijax, ms (range)", "Peer, ms (range)", "Speed-up", "÷ write", "Compile, s"
    print_row("Method", "Series × samples", *columns, header=True)
    speed_ups = []
    with worker(_KEEP_MEMORY.value) as ours, worker(_KEEP_MEMORY.value) as theirs:
        for method in _METHODS.value:
            for text in _SHAPES.value:
                series, samples = shape = tuple(map(int, text.split("x")))
                contenders = {
                    "csijax": ([ours], functools.partial(csijax_job, method, shape)),
                    "peer": ([theirs], functools.partial(peer_job, method, shape)),
                }
                tolerance = 0.01 if method == "pseudocolor" else 1e-5  # Pillow works in bytes.
                own, peer = race(contenders, _ROUNDS.value, tolerance).values()
                speed_up = peer.median / own.median
                speed_ups += [speed_up] * (method in PYTS_METHODS)
                print_row(
                    method,
                    f"{series} × {samples}",
                    own,
                    peer,
                    f"{speed_up:.1f}",
                    f"{own.median / ours.submit(write_seconds, method, shape).result():.1f}",
                    f"{own.compile_seconds:.2f}",
                )
    print(f"\nPeak GB: csijax {own.peak_bytes / 1e9:.1f}, peers {peer.peak_bytes / 1e9:.1f}")
    if speed_ups:
        mean = statistics.geometric_mean(speed_ups)
        print(f"Speed-up over pyts: geometric mean {mean:.1f}, least {min(speed_ups):.1f}")


if __name__ == "__main__":
    app.run(main)
