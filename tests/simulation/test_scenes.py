"""Layouts, contrast and spikes against direct calculation, and the moments over layouts against sampling."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from egs_ppl.core.displays import Stimuli
from egs_ppl.equations.frontend.contrast import compute_activity, enhance_contrast
from egs_ppl.equations.frontend.layouts import compute_share_moments
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.scenes import sample_scenes

pytestmark = pytest.mark.usefixtures("unoptimized")
POPOUT = [[[1, 0]], [[0, 1]]]
CONJUNCTION = [[[1, 0, 1, 0]], [[0, 1, 1, 0]], [[1, 0, 0.4, 0.6]]]
SPREAD = [[[1, 0], [1, 0]], [[0.7, 0.3], [0.2, 0.8]]]


def build_stimuli(responses, counts):
    """One display. `responses` has the shape (kinds, variants, channels)."""
    responses = np.array(responses, float)[..., None]
    channels = tuple(f"any: {index}" for index in range(responses.shape[2]))
    share_moments = compute_share_moments(np.array([sum(counts)]))
    return Stimuli(channels, responses, np.array(counts, float)[:, None], share_moments)


def collect_scenes(stimuli, trial_count):
    batches = sample_scenes(np.random.default_rng(0), stimuli, np.zeros(trial_count, int))
    return concatenate_batches((scenes for _, scenes in batches), trial_count)


def test_sample_scenes_spikes_and_noise_are_independent_with_the_expected_moments():
    scenes = collect_scenes(build_stimuli(POPOUT, [1, 3]), 40_000)
    rate = enhance_contrast(scenes.responses, scenes.contrast)
    standardized = (scenes.activity - rate) / np.sqrt(rate * (1 - rate) / 50)
    draws = np.vstack([standardized.reshape(8, -1), scenes.noise])
    assert_allclose(draws.mean(1), 0, atol=0.02)
    assert_allclose(np.cov(draws), np.eye(12), atol=0.03)


def test_sample_scenes_pairs_of_cells_are_distinct_and_uniform():
    cells = collect_scenes(build_stimuli(POPOUT, [1, 3]), 80_000).cell
    for first, second in itertools.combinations(cells, 2):
        pair_counts = np.bincount(64 * first + second, minlength=64**2).reshape(64, 64)
        assert pair_counts.trace() == 0
        assert stats.chisquare(pair_counts[~np.eye(64, dtype=bool)]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("responses", "counts", "side"), [(CONJUNCTION, [1, 5, 3], 8), (POPOUT, [0, 64], 8), (POPOUT, [1, 70], 9)]
)
def test_sample_scenes_contrast_matches_a_loop_over_neighbours(responses, counts, side):
    scenes = collect_scenes(build_stimuli(responses, counts), 3)
    item_responses = np.array(responses)[np.repeat(range(len(counts)), counts), 0]
    for trial in range(3):
        items = np.flatnonzero(scenes.is_shown[:, trial])
        positions = [divmod(int(cell), side) for cell in scenes.cell[items, trial]]
        assert len(set(positions)) == sum(counts)
        assert np.max(positions) < side
        for item, response, (row, column) in zip(items, item_responses, positions, strict=True):
            total_weight = 0.25
            difference = 0
            for neighbour_response, (y, x) in zip(item_responses, positions, strict=True):
                if 0 < max(abs(y - row), abs(x - column)) <= 2:
                    weight = 1 / np.hypot(y - row, x - column)
                    total_weight += weight
                    difference += weight * abs(response - neighbour_response)
            assert_allclose(scenes.contrast[item, :, trial], difference / total_weight, atol=1e-5)


@pytest.mark.parametrize(
    ("responses", "counts"), [(POPOUT, [1, 3]), (CONJUNCTION, [1, 5, 3]), (SPREAD, [1, 6])]
)
def test_compute_activity_matches_the_moments_of_sampled_layouts(responses, counts):
    stimuli = build_stimuli(responses, counts)
    mean, layout_sd = compute_activity(stimuli.responses, stimuli.counts, stimuli.share_moments)
    scenes = collect_scenes(stimuli, 80_000)
    activity = enhance_contrast(scenes.responses, scenes.contrast).transpose(0, 2, 1).astype(float)
    for kind, variant in np.ndindex(mean.shape[:2]):
        draws = activity[(scenes.kind == kind) & (scenes.variant == variant)]
        total = draws.sum(1)
        covariance_with_total = (draws - draws.mean(0)).T @ (total - total.mean()) / len(total)
        assert_allclose(mean[kind, variant, :, 0], draws.mean(0), atol=2.5e-3)
        assert_allclose(layout_sd[kind, variant, :, 0], covariance_with_total / total.std(), atol=2e-3)


def test_compute_activity_of_a_single_item_has_no_contrast():
    stimuli = build_stimuli(POPOUT, [1, 0])
    mean, layout_sd = compute_activity(stimuli.responses, stimuli.counts, stimuli.share_moments)
    assert_allclose(mean[0, 0, :, 0], [0.5, 0.05])
    assert_allclose(layout_sd[0], 0, atol=1e-12)
