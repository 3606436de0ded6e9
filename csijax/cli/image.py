"""usage: csijax image FILE --out X.png [--method rp|gasf|gadf|mtf|stft|pseudocolor]

Draws a capture's amplitudes, evenly spaced in time and without gaps, by an imaging method.
"""

import math
from collections.abc import Callable
from pathlib import Path

from absl import flags as absl_flags

from csijax.cli.capture_flags import define_read_flags, drawable, one_path, read_options
from csijax.errors import InputError

_MAX_SIZE = 2048
_MAX_SAMPLES = 4096
# Fields of `Imaging`, which holds their defaults.
_IMAGING_FLAGS: dict[str, tuple[Callable[..., object], str]] = {
    "method": (absl_flags.DEFINE_string, "rp (the default), gasf, gadf, mtf, stft or pseudocolor"),
    "size": (absl_flags.DEFINE_integer, f"the side in pixels, up to {_MAX_SIZE}"),
    "colormap": (absl_flags.DEFINE_string, "the name of a matplotlib colour map"),
    "dimension": (absl_flags.DEFINE_integer, "rp: the embedding dimension"),
    "time_delay": (absl_flags.DEFINE_integer, "rp: the embedding delay in samples"),
    "threshold": (absl_flags.DEFINE_string, "rp: none, point or distance"),
    "percentage": (absl_flags.DEFINE_float, "rp: where the threshold lies"),
    "n_bins": (absl_flags.DEFINE_integer, "mtf: the number of bins"),
    "strategy": (absl_flags.DEFINE_string, "mtf: quantile, uniform or normal"),
    "nperseg": (absl_flags.DEFINE_integer, "stft: samples in a window"),
    "noverlap": (absl_flags.DEFINE_integer, "stft: samples that windows share"),
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("out", None, "the PNG file to write", flag_values=flags)
    for name, (define, text) in _IMAGING_FLAGS.items():
        define(name, None, text, flag_values=flags)
    absl_flags.DEFINE_integer(
        "channel", None, "one subcarrier, counted from 0 across the antennas", flag_values=flags
    )
    for name, default in [("start", 0), ("end", math.inf)]:
        absl_flags.DEFINE_float(
            name, default, f"where to {name}, in seconds from the first packet", flag_values=flags
        )
    define_read_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    import numpy as np
    from PIL import Image

    from csijax.captures import read
    from csijax.captures.timing import Span, check_rate, continuous, cut
    from csijax.imaging import Imaging
    from csijax.reporting.amplitudes import even_amplitudes

    path = one_path(arguments, "csijax image FILE --out X.png --method rp")
    out = Path(flags.out or "")
    if out.suffix.lower() != ".png":
        raise InputError("Name the picture with --out X.png.")
    check_rate(flags.rate)
    imaging = Imaging(
        **{name: getattr(flags, name) for name in _IMAGING_FLAGS if flags[name].present}
    )
    if imaging.size > _MAX_SIZE:
        raise InputError(f"--size is {imaging.size}. Give at most {_MAX_SIZE}.")
    if not 0 <= flags.start < flags.end:
        raise InputError("--start must be 0 or more, and --end after it.")

    capture = drawable(path, read(path, **read_options(flags)), flags.rate)
    try:
        capture = continuous(cut(capture, Span(flags.start, flags.end)))
    except InputError as error:
        raise InputError(f"Cannot draw {path} from --start to --end: {error}.") from error
    signals = even_amplitudes(capture, _MAX_SAMPLES)
    if flags.channel is not None:
        if not 0 <= flags.channel < signals.shape[1]:
            raise InputError(f"{path} has channels 0 to {signals.shape[1] - 1}. Choose among them.")
        signals = signals[:, [flags.channel]]
    if imaging.method == "stft":
        signals = signals - signals.mean(axis=0)  # Or the still room would outshine all motion.
    pixels = np.round(255 * np.asarray(imaging(signals))).astype(np.uint8)
    out.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(out)
