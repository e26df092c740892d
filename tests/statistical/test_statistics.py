"""Long checks of the whole fit. Run them with `pytest -m slow`."""

import arviz_stats
import jax
import numpy as np
import pytest
import xarray as xr
from numpyro.infer import MCMC, NUTS, Predictive, init_to_median

import egs_ppl as egs
from egs_ppl.analysis.checks import compute_predictive_checks
from inference.common import get_data_directory, load_gokce2014

pytestmark = pytest.mark.slow

TRUTH = {"change_probability": 0.35, "prior_strength": 20, "prior_bias": 0.45, "priority_noise": 0.4}
TRUTH |= {"mu0": 450, "mu1": 60, "residual_sd": 45, "residual_tail": 90, "inspection_sd": 50}
SPREADS = {"change_probability_spread": 0.3, "mu0_spread": 50, "mu1_spread": 0.2}


def assert_recovered(fit, truth):
    summary = fit.summary().loc[list(truth)]
    assert fit.convergence.converged
    assert (abs(summary["mean"] - list(truth.values())) < 3 * summary["sd"]).all(), summary
    assert (summary.loc[["mu0", "mu1"], "narrowing"] > 0.7).all()


@pytest.mark.parametrize("source", ["simulator", "likelihood"])
def test_fit_recovers_population(source):
    trials = egs.simulate("priming-of-popout", participants=8, trials=1000, **TRUTH, **SPREADS)
    if source == "likelihood":
        drawn = Predictive(egs.observer_model, num_samples=1)(
            jax.random.key(0), egs.encode(trials, history=())[0], priors=TRUTH | SPREADS | {"lapse": 0}
        )
        trials["rt"] = np.array(drawn["rt"][0], float)
    assert_recovered(egs.fit(trials, progress=False), TRUTH | SPREADS)


def test_fit_recovers_conjunction_search():
    assert_recovered(egs.fit(egs.simulate("conjunction-search", trials=2000, **TRUTH), progress=False), TRUTH)


def test_fit_narrow_rt_range_recovers_tail():
    trials = egs.read_trials(egs.simulate("priming-of-popout", trials=4000, **TRUTH), rt_range=(400, 800))
    assert_recovered(egs.fit(trials, progress=False), TRUTH)


@pytest.mark.parametrize(("participants", "size"), [(1, 200), (2, 60)])
def test_fit_default_model_matches_stock_nuts(participants, size, float64):
    trials = egs.simulate("priming-of-popout", participants=participants, trials=size, **TRUTH, **SPREADS)
    ours = egs.fit(trials, draws=1500, progress=False).posterior
    kernel = NUTS(egs.observer_model, target_accept_prob=0.9, dense_mass=True, init_strategy=init_to_median)
    stock = MCMC(kernel, num_warmup=1000, num_samples=3000, progress_bar=False)
    stock.run(jax.random.key(0), *egs.encode(trials))
    for name, draws in stock.get_samples().items():
        if name in ours and draws.ndim == 1:
            both = ours[name], xr.DataArray(np.array(draws)[None], dims=("chain", "draw"), name=name)
            error = np.hypot(*(float(arviz_stats.mcse(x, method="median")) for x in both))
            assert abs(both[0].median() - both[1].median()) < 4 * error, name


def test_fit_predicts_real_priming_within_10_ms():
    if not (get_data_directory() / "gokce2014").is_dir():
        pytest.skip("set EGS_DATA to the directory that holds gokce2014")
    fit = egs.fit(load_gokce2014(), progress=False)
    priming = compute_predictive_checks(fit)["priming_target_color"].table.loc[1:3]
    assert fit.convergence.converged
    np.testing.assert_allclose(priming["predicted"], priming["observed"], atol=10)
