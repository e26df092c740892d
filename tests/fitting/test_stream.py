import jax
import numpy as np
import pytest
from numpyro.infer import MCMC, NUTS, Predictive
from numpyro.infer.util import log_density
from scipy import stats

import egs_ppl as egs
from tests.exact_references import enumerate_change_patterns, sample_stream

FIXED = {"phi": 6, "theta": 3}


def simulate_stream(seed, trials, **truth):
    drawn = Predictive(egs.environment_model, num_samples=1)(jax.random.key(seed), trials, **truth)
    return np.array(drawn["activity_sums"][0]), np.array(drawn["item_counts"][0])


def test_fit_stream_density_and_draws_match_enumeration(float64):
    sums, counts, _ = sample_stream(0, 6, 0.4, evidence=5)
    grid = np.linspace(0.005, 0.995, 100)
    exact = [
        enumerate_change_patterns(5 * sums, 5 * counts, 6, 3, x)[0] + stats.beta.logpdf(x, 2, 3) for x in grid
    ]
    settings = {"spike_window": 5, "priors": FIXED}
    actual, _ = log_density(egs.stream_model, (sums, counts, 8), settings, {"change_probability": grid[30]})
    assert actual == pytest.approx(exact[30], abs=1e-9)

    fit = egs.fit_stream(sums, counts, **settings)
    cumulative = np.cumsum(np.exp(exact)) / np.exp(exact).sum()
    levels = np.interp(fit.posterior["change_probability"], grid + 0.005, cumulative)
    assert fit.convergence.converged
    assert stats.kstest(levels.ravel(), "uniform").statistic < 0.06


def test_fit_stream_recovers_simulated_parameters():
    truth = {"change_probability": 0.1, "phi": 12, "theta": 4}
    fit = egs.fit_stream(*simulate_stream(0, 250, **truth))
    assert fit.convergence.converged
    for name, row in fit.summary().loc[list(truth)].iterrows():
        assert abs(row["mean"] - truth[name]) < 3 * row["sd"] < 0.7 * truth[name]


def test_fit_stream_all_parameters_fixed_raises():
    with pytest.raises(egs.InputError, match="nothing to fit"):
        egs.fit_stream(*sample_stream(0, 6, 0.4)[:2], priors=FIXED | {"change_probability": 0.3})


@pytest.mark.slow
def test_fit_stream_lambda_ranks_are_uniform():
    levels = []
    for seed, truth in enumerate(np.random.default_rng(0).beta(2, 3, 40)):
        fit = egs.fit_stream(
            *simulate_stream(seed, 60, change_probability=truth, **FIXED), priors=FIXED, seed=seed
        )
        levels.append(float((fit.posterior["change_probability"] < truth).mean()))
    assert stats.kstest(levels, "uniform").pvalue > 0.01


@pytest.mark.slow
def test_fit_stream_matches_nuts(float64):
    stream = simulate_stream(1, 60, change_probability=0.15, phi=12, theta=4)
    fit = egs.fit_stream(*stream)
    nuts = MCMC(NUTS(egs.stream_model), num_warmup=200, num_samples=500, progress_bar=False)
    nuts.run(jax.random.key(0), *stream, fit.components, extra_fields=("diverging",))
    assert not nuts.get_extra_fields()["diverging"].any()
    for name, draws in jax.device_get(nuts.get_samples()).items():
        assert draws.mean() == pytest.approx(float(fit.posterior[name].mean()), abs=0.25 * draws.std())
