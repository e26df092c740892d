"""Plots show what was simulated."""

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, PathPatch
from numpy.testing import assert_allclose

import egs_ppl as egs
from egs_ppl.reports.display_plots import plot_display, plot_gains, plot_saliency_map
from egs_ppl.simulation.paradigms import Paradigm, display
from egs_ppl.simulation.simulate import record


@pytest.fixture(scope="module")
def recording():
    target = {"color": "red", "orientation": 30, "texture": "$x^$"}
    distractor = {"color": "blue", "orientation": 90, "texture": "$x^$"}
    displays = [display(5, target, distractor, target_present=present) for present in (True, False)]
    return record(Paradigm("", displays), trials=8)


def test_plot_display_draws_each_item_in_its_cell_with_its_features(recording):
    trial = int(recording.trials["target_present"].idxmax())
    axis = plot_display(recording, trial).axes[0]
    axis.figure.draw_without_rendering()
    bars = [patch for patch in axis.patches if isinstance(patch, PathPatch)]
    corners = np.array([bar.get_path().vertices[:4] for bar in bars])
    rows, columns = np.divmod(recording.items.cell[:5, trial], 8)
    assert_allclose(corners.mean(1), np.column_stack([columns, rows]), atol=1e-6)
    assert [bar.get_facecolor() for bar in bars] == [to_rgba("red")] + 4 * [to_rgba("blue")]
    dx, dy = corners[0, 2] - corners[0, 1]
    assert axis.yaxis_inverted()
    assert_allclose(np.degrees(np.arctan(dx / -dy)), 30)
    assert [text.get_text() for text in axis.texts] == 5 * ["$x^$"]


def test_plot_display_circles_only_a_present_target(recording):
    for trial, present in recording.trials["target_present"].items():
        assert (
            sum(isinstance(patch, Circle) for patch in plot_display(recording, trial).axes[0].patches)
            == present
        )


def test_plot_saliency_map_labels_the_target_with_its_rank(recording):
    trials = recording.trials
    trial = int((trials["target_present"] & trials["correct"]).idxmax())
    axis = plot_saliency_map(recording, trial).axes[0]
    assert int(axis.texts[0].get_text()) == trials["steps"][trial]
    cells = axis.images[0].get_array().ravel()
    assert_allclose(cells[recording.items.cell[:5, trial]], recording.items.priority[:5, trial])


def test_plot_gains_draws_the_requested_trials(recording):
    lines = {line.get_label(): line for line in plot_gains(recording, first=2, count=3).axes[0].lines}
    assert list(lines["color: blue"].get_xdata()) == [3, 4, 5]
    assert_allclose(lines["color: blue"].get_ydata(), recording.gains["color: blue"][2:5])


def test_plot_display_trial_out_of_range_raises(recording):
    with pytest.raises(egs.InputError, match="from 0 to 7"):
        plot_display(recording, 8)
