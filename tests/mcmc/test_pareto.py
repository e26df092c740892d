"""The Pareto k limit, against the one that ArviZ reports."""

import arviz_base
import arviz_stats
import numpy as np
import pytest

from egs_ppl.mcmc.pareto import get_pareto_k_limit


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("draw_count", [40, 100, 1000, 2154, 2156, 4000])
def test_get_pareto_k_limit_equals_arviz_good_k(draw_count):
    draws = np.random.default_rng(0).normal(size=(2, draw_count // 2))
    log_likelihood = -0.1 * (draws[..., None] - np.arange(3)) ** 2
    tree = arviz_base.from_dict({"posterior": {"mean": draws}, "log_likelihood": {"y": log_likelihood}})
    assert get_pareto_k_limit(draw_count) == pytest.approx(arviz_stats.loo(tree).good_k, abs=1e-12)
