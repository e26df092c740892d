"""The colours and the layout that all figures share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which is distinguishable under the common colour vision deficiencies.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PINK = "#cc79a7"
VERMILION = "#d55e00"
SKY = "#56b4e9"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY)

BLACK = "#222222"
GREY = "#9a9a9a"

_MAX_TITLE_LENGTH = 26

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "egs",
    # Names come from users' files, and one with dollar signs is not a formula.
    "text.parse_math": False,
}


@contextmanager
def apply_plot_style() -> Iterator[None]:
    """Draw and save figures inside this context. It also works as a decorator."""
    with matplotlib.rc_context(_STYLE):
        yield


def create_panels(
    panel_count: int, max_column_count: int, panel_size: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes, in row-major order. `panel_size` is (width, height) in inches."""
    column_count = min(max_column_count, panel_count)
    row_count = math.ceil(panel_count / column_count)
    width, height = panel_size
    figure = Figure(figsize=(column_count * width, row_count * height), layout="constrained")
    return figure, [figure.add_subplot(row_count, column_count, index + 1) for index in range(panel_count)]


def wrap_parameter_name(name: str) -> str:
    """Insert line breaks into a name that is too long for a panel's title."""
    if len(name) <= _MAX_TITLE_LENGTH:
        return name
    return name.replace("(", "\n(", 1).replace("_spread", "\nspread")
