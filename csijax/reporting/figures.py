"""The style and the files of matplotlib figures that hold users' names.

matplotlib is imported on first use, because it is slow to import.
"""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csijax.errors import InputError
from csijax.files import SIGNATURE, check_replaceable, is_replaceable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_logger = logging.getLogger(__name__)
# matplotlib warns that its built-in Helvetica calls the normal weight "medium".
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: "weight normal for Helvetica" not in record.getMessage()
)
# Without dates, the same figure gives the same file.
_FORMATS: dict[str, dict[str, Any]] = {
    ".png": {"metadata": {"Software": SIGNATURE}, "pil_kwargs": {"compress_level": 1}},
    ".pdf": {"metadata": {"Creator": SIGNATURE, "CreationDate": None}},
    ".svg": {"metadata": {"Creator": SIGNATURE, "Date": None}},
}
_STYLE = {
    "text.parse_math": False,  # a name such as `$a_b$` is text, not a formula
    "text.hinting": "no_hinting",  # a third faster to draw
    "svg.fonttype": "none",
    "svg.hashsalt": SIGNATURE,
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titley": 1,  # a fixed place saves measuring the axes
    "axes.linewidth": 0.6,
    "grid.color": "#e2e2e2",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


@contextlib.contextmanager
def plot_style(destination: Path) -> Iterator[None]:
    """Replaces the user's matplotlib settings, and logs each warning about `destination` once."""
    import matplotlib

    settings: Any = {**matplotlib.rcParamsDefault, **_STYLE}
    with matplotlib.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    messages = {str(warning.message) for warning in caught}
    missing = {message for message in messages if "missing from font" in message}
    if missing and destination.suffix.lower() != ".svg":
        _logger.warning("The font lacks some letters in %s. An .svg file shows them.", destination)
    for message in messages - missing:
        _logger.warning("%s: %s", destination, message)


def check_plot_path(path: Path) -> None:
    """Raises unless `path` names a picture that is new, or that csijax wrote."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write a plot to {path}. End it in {', '.join(_FORMATS)}.")
    check_replaceable(path)


@contextlib.contextmanager
def saved_figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Yields a figure of that size in inches, and writes it to `path` afterwards."""
    from matplotlib.figure import Figure

    check_plot_path(path)
    with plot_style(path):
        figure = Figure((width, height), layout="constrained")
        yield figure
        _save(figure, path)


def save_formats(figure: "Figure", stem: Path) -> bytes:
    """Writes `stem`.png, .pdf and .svg, and returns the SVG. Call it within `plot_style`."""
    import matplotlib

    # Helvetica is built into PDF readers. It has Western letters, and no minus sign.
    text = "".join(label.get_text() for label in figure.texts)
    is_western = text.encode("cp1252", "ignore").decode("cp1252") == text
    helvetica: Any = {"pdf.use14corefonts": is_western, "axes.unicode_minus": not is_western}
    for suffix, settings in ((".png", None), (".pdf", helvetica)):
        if is_replaceable(path := Path(f"{stem}{suffix}")):
            with matplotlib.rc_context(settings):
                _save(figure, path)
        else:
            _logger.warning("%s was not written by csijax, so it was left as it is.", path)
    # Earlier versions wrote the SVG files without the signature.
    return _save(figure, Path(f"{stem}.svg"))


def figure_bytes(figure: "Figure", suffix: str) -> bytes:
    """Renders the content of a .png, .pdf or .svg file. Call it within `plot_style`."""
    file = io.BytesIO()
    figure.savefig(file, format=suffix[1:], **_FORMATS[suffix])
    return file.getvalue()


def _save(figure: "Figure", path: Path) -> bytes:
    content = figure_bytes(figure, path.suffix.lower())
    with replacing(path) as draft:
        draft.write_bytes(content)
    return content
