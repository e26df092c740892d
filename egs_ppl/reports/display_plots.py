"""Plots of a recorded simulation: a display, its saliency map, and the gains over trials.

Each takes what `record` returns, draws on `axis` or else on a new figure, and returns the figure.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path
from matplotlib.rcsetup import cycler
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from matplotlib.typing import ColorType

from egs_ppl.encoding.stimuli import VARIANT_DEVIATIONS
from egs_ppl.experiments.colors import parse_color
from egs_ppl.experiments.table import list_dimensions, list_distractor_kinds
from egs_ppl.reports.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    VERMILION,
    apply_plot_style,
    create_panels,
)
from egs_ppl.simulation.simulate import Recording
from egs_ppl.utils.errors import validate_integer

_PALETTE = (BLUE, ORANGE, PINK, SKY, VERMILION, GREEN)
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D", "cross": "P", "star": "*"}
_SIZES = {"small": 0.55, "big": 1.0, "large": 1.0}
_CHANNEL_COLORS = {
    "color: red": VERMILION,
    "color: green": GREEN,
    "color: blue": BLUE,
    "color: yellow": ORANGE,
}
_GAIN_TRIAL_COUNT = 60


@apply_plot_style()
def plot_display(recording: Recording, trial: int = 0, axis: Axes | None = None) -> Figure:
    """Plot the items of the table's row `trial`, with a circle around the target.

    A feature that cannot be drawn is written under its item.
    """
    figure, axis = _draw_grid(recording, trial, axis)
    row = recording.trials.iloc[trial]
    features = list_dimensions(recording.trials)
    names = ["target", *list_distractor_kinds(recording.trials)]
    items = recording.items
    levels = []
    if "color" in features:
        levels = sorted(set().union(*(recording.trials[f"{name}_color"].dropna().unique() for name in names)))
    for item, center in _get_item_centers(recording, trial).items():
        name = names[items.kind[item, trial]]
        appearance = {feature: row[f"{name}_{feature}"] for feature in features}
        if spread := row.get(f"{name}_orientation_sd", 0):
            appearance["orientation"] += spread * VARIANT_DEVIATIONS[items.variant[item, trial]]
        color: ColorType = BLACK
        if levels:
            level = appearance.pop("color")
            color = parse_color(level) or _PALETTE[levels.index(level) % len(_PALETTE)]
        _draw_item(axis, center, color, appearance, recording.side)
    return figure


@apply_plot_style()
def plot_saliency_map(recording: Recording, trial: int = 0, axis: Axes | None = None) -> Figure:
    """Plot each item's saliency on the table's row `trial`, and its rank in the order of search."""
    figure, axis = _draw_grid(recording, trial, axis)
    centers = _get_item_centers(recording, trial)
    priority = recording.items.priority[list(centers), trial]
    cells = np.full((recording.side, recording.side), np.nan)
    columns, rows = np.transpose(list(centers.values()))
    cells[rows, columns] = priority
    image = axis.imshow(cells, cmap="viridis")
    for center, value in zip(centers.values(), priority, strict=True):
        rank = 1 + (priority > value).sum()
        text_color = BLACK if np.asarray(image.norm(value)) > 0.6 else "white"
        axis.text(
            *center, str(rank), color=text_color, ha="center", va="center", fontsize=64 / recording.side
        )
    figure.colorbar(image, cax=axis.inset_axes((1.04, 0, 0.05, 1)), label="saliency")
    return figure


@apply_plot_style()
def plot_gains(
    recording: Recording, first: int = 0, count: int = _GAIN_TRIAL_COUNT, axis: Axes | None = None
) -> Figure:
    """Plot each channel's linear gain before each of `count` trials, from the table's row `first`."""
    validate_integer("first", first, 0, len(recording.trials) - 1)
    validate_integer("count", count, 1)
    figure, axis = _get_or_create_axes(axis, (6.4, 3.0))
    gains = recording.gains.iloc[first : first + count]
    axis.set_prop_cycle(cycler(linestyle=["--", ":", "-."]) * cycler(color=[BLACK, PINK, SKY, GREY]))
    for channel, values in gains.items():
        style: dict[str, Any] = {}
        if channel in _CHANNEL_COLORS:
            style = {"color": _CHANNEL_COLORS[channel], "linestyle": "-"}
        axis.plot(values.index + 1, values, label=channel, linewidth=1.3, **style)
    axis.set(xlabel="trial", ylabel="gain")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axis.legend(loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(gains.columns) // 13, fontsize=8)
    return figure


@apply_plot_style()
def plot_recording(recording: Recording, trial: int | None = None) -> Figure:
    """Plot the display and saliency map of row `trial` beside the gains.

    The default `trial` is the last of the largest displays among the first 60 trials.
    """
    if trial is None:
        trial = int(recording.trials["set_size"].iloc[:_GAIN_TRIAL_COUNT][::-1].idxmax())
    figure = Figure(figsize=(11.5, 3.1), layout="constrained")
    display, saliency, gains = figure.subplots(1, 3, width_ratios=(1, 1, 1.7))
    plot_display(recording, trial, display)
    plot_saliency_map(recording, trial, saliency)
    plot_gains(recording, max(trial + 1 - _GAIN_TRIAL_COUNT, 0), axis=gains)
    gains.axvline(trial + 1, color=GREY, linewidth=0.7)
    display.set_title(f"Simulated trial {trial + 1}")
    saliency.set_title("Saliency, and order of search")
    gains.set_title("Gains")
    return figure


def _get_or_create_axes(axis: Axes | None, size: tuple[float, float]) -> tuple[Any, Axes]:
    if axis is None:
        _, (axis,) = create_panels(1, 1, size)
    return axis.figure, axis


def _draw_grid(recording: Recording, trial: int, axis: Axes | None) -> tuple[Figure, Axes]:
    validate_integer("trial", trial, 0, len(recording.trials) - 1)
    figure, axis = _get_or_create_axes(axis, (3.8, 3.2))
    edge = recording.side - 0.25
    axis.set(
        xlim=(-0.75, edge), ylim=(edge, -0.75), xticks=[], yticks=[], aspect="equal", facecolor="#ececec"
    )
    axis.spines[:].set_visible(False)
    if recording.items.shown[0, trial]:
        axis.add_patch(
            Circle(
                _get_item_centers(recording, trial)[0], 0.66, fill=False, color=BLACK, linewidth=0.7, zorder=3
            )
        )
    return figure, axis


def _get_item_centers(recording: Recording, trial: int) -> dict[int, tuple[int, int]]:
    """Return the column and row of each item that is shown, by its index."""
    items = recording.items
    rows, columns = np.divmod(items.cell[:, trial], recording.side)
    return {int(item): (columns[item], rows[item]) for item in np.flatnonzero(items.shown[:, trial])}


def _draw_item(
    axis: Axes, center: tuple[int, int], color: ColorType, appearance: dict[str, Any], side: int
) -> None:
    """Draw the features that have a visual form, and write the others under the item."""
    remaining = dict(appearance)
    tilt = remaining.pop("orientation", None)
    size = 0.8 if tilt is not None else 0.64
    if remaining.get("size") in _SIZES:
        size *= _SIZES[remaining.pop("size")]
    outline = _get_shape_outline(str(remaining.get("shape", "")))
    if outline is not None:
        del remaining["shape"]
    elif tilt is not None:
        outline = Path.unit_rectangle().transformed(Affine2D().scale(0.22, 1))
    else:
        outline = Path.unit_circle()

    box = outline.get_extents()
    scale = size / max(box.width, box.height)
    # The y axis points down, so the outline is flipped. A positive angle then tilts its top to the right.
    transform = Affine2D().translate(*-box.corners().mean(axis=0)).scale(scale, -scale)
    transform = transform.rotate_deg(tilt or 0).translate(*center)
    edge_width = 0.4 if min(to_rgb(color)) > 0.7 else 0  # A pale item needs an edge against the background.
    axis.add_artist(PathPatch(outline.transformed(transform), facecolor=color, linewidth=edge_width))
    if remaining:
        label = " ".join(str(level)[:8] for level in remaining.values())
        axis.text(center[0], center[1] + 0.5, label, ha="center", va="center", fontsize=40 / side)


def _get_shape_outline(shape: str) -> Path | None:
    """Return the outline of a named shape or of a single character, and None for anything else."""
    if shape.lower() in _MARKERS:
        marker = MarkerStyle(_MARKERS[shape.lower()])
        return marker.get_path().transformed(marker.get_transform())
    if len(shape) == 1 and shape.isalnum():
        return TextPath((0, 0), shape.upper(), prop=FontProperties(weight="bold"))
    return None
