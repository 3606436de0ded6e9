"""Fixed layouts for the figures that every run writes. Lengths are in inches."""

import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

from csijax.reporting.text_table import display_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN = 3.5  # of a two-column journal page
# Blue and orange differ for colour-blind readers, and in grey.
GREY, BLUE, ORANGE, RED = "#595959", "#1f5fa8", "#e07b00", "#b3261e"


class Stamp(NamedTuple):
    """A footnote on what a figure's scores rest on, which is red if `is_warning`."""

    text: str
    is_warning: bool


class Canvas:
    """A figure with a fixed layout, which is much faster to draw than an automatic one.

    The `stamp` is added below `height`.
    """

    def __init__(self, width: float, height: float, stamp: Stamp) -> None:
        from matplotlib.figure import Figure

        lines = textwrap.wrap(_printable(stamp.text), int(17 * width))
        self.size = width, height + 0.125 * len(lines) + 0.04
        self.figure = Figure(self.size)
        for number, line in enumerate(lines):
            place = width / 2, height + 0.125 * (number + 0.5)
            self.text(*place, line, size=7, color=RED if stamp.is_warning else GREY)

    def text(self, x: float, y: float, text: str, ha: str = "center", **style: Any) -> None:
        """Writes text at `x` from the left and `y` from the top."""
        style = {"ha": ha, "va": "center_baseline", "rotation_mode": "anchor", **style}
        self.figure.text(x / self.size[0], 1 - y / self.size[1], text, **style)

    def axes(self, left: float, top: float, width: float, height: float, **limits: Any) -> "Axes":
        """Adds axes. Their labels go through `text`, which costs less than axis labels do."""
        across, down = self.size
        place = left / across, 1 - (top + height) / down, width / across, height / down
        axes = self.figure.add_axes(place, axisbelow=True, **limits)
        axes.tick_params(bottom=False, left=False, pad=0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)  # or each draw measures the ticks to place an empty label
        return axes

    def legend(self, axes: "Axes", y: float) -> None:
        """Explains the labelled marks of `axes` in one row."""
        place = 0.5, 1 - y / self.size[1]
        marks = axes.get_legend_handles_labels()
        self.figure.legend(*marks, loc="center", bbox_to_anchor=place, ncols=4, columnspacing=1)


def text_width(text: str) -> float:
    """Measures text in the figures' font, allowing for letters that only a viewer's font has."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties()
    points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    return max(points, 0.5 * font.get_size_in_points() * display_width(text)) / 72


def shortened(name: str, width: float = 1.6) -> str:
    """Cuts out a name's middle until it fits, as long names often differ only at their ends."""
    label = name = _printable(name)
    kept = min(len(name) // 2, 16)
    while kept and text_width(label) > width:
        label, kept = f"{name[:kept]}…{name[-kept:]}", kept - 1
    return label


def _printable(text: str) -> str:
    # An SVG file cannot hold control characters.
    return "".join(char if char.isprintable() else " " for char in text)
