"""The simulation of Guided Search 2."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import egs_ppl as egs
from egs_ppl.simulation.guided_search import BOTTOM_UP_WEIGHT, NOISE_SD
from egs_ppl.simulation.simulate import simulate_guided_search


def test_simulate_guided_search_mean_rank_matches_a_direct_calculation_without_priming():
    cells = np.random.default_rng(0).random((20_000, 64)).argsort(1)[:, :4]
    coordinates = np.array(np.divmod(cells, 8))
    offsets = np.abs(coordinates[..., None] - coordinates[..., None, :])
    weights = (offsets.max(0) <= 2) * (1 - np.eye(4)) / np.maximum(np.hypot(*offsets), 1)
    is_target = np.arange(4) == 0
    contrast = (weights * (is_target[:, None] != is_target)).sum(2) / (0.25 + weights.sum(2))
    activation = BOTTOM_UP_WEIGHT * contrast + 2 * is_target
    expected = 1 + 3 * norm.cdf((activation[:, 1:] - activation[:, :1]) / (NOISE_SD * 2**0.5)).mean()

    trials = simulate_guided_search("priming-of-popout", trials=40_000)
    is_repeat = trials["target_color"] == trials["target_color"].shift()
    assert_allclose(trials["steps"].groupby(is_repeat).mean(), expected, atol=0.02)
    assert_allclose(trials["rt"], 400 + 25 * trials["steps"])


def test_simulate_guided_search_absent_target_raises():
    paradigm = egs.Paradigm("", [egs.display(4, {"color": "red"}, {"color": "green"}, target_present=False)])
    with pytest.raises(egs.InputError, match="needs a target"):
        simulate_guided_search(paradigm)
