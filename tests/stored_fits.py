"""Fits and comparisons for tests that need neither sampling nor compilation."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import egs_ppl as egs
from egs_ppl.analysis.comparison.scoring import Scores

FIXTURES = Path(__file__).parent / "fixtures"


@cache
def load_observer_fit():
    """A stored MCMC fit of the observer. It has 10 draws in each chain, so it has not converged."""
    return egs.load(FIXTURES / "fit-v1.nc")


@cache
def load_laplace_fit():
    """A stored Laplace approximation of a regression."""
    return egs.load(FIXTURES / "fit-v2.nc")


def build_converged_fit(fit):
    """Return `fit` with independent Gaussian draws of `mu0` as its posterior."""
    dimensions = ("chain", "draw")
    draws = np.random.default_rng(0).normal(400, 10, (4, 500))
    return replace(
        fit,
        posterior=xr.Dataset({"mu0": (dimensions, draws)}),
        sample_stats=xr.Dataset({"diverging": (dimensions, np.zeros(draws.shape, bool))}),
        settings={**fit.settings, "method": "mcmc"},
    )


def thin_fit(fit, draw_count):
    """Keep about `draw_count` draws, the same ones that scoring keeps. `tree` takes time for each draw."""
    step = max(fit.posterior.sizes["chain"] * fit.posterior.sizes["draw"] // draw_count, 1)
    draws = {"draw": slice(None, None, step)}
    return replace(fit, posterior=fit.posterior.isel(draws), sample_stats=fit.sample_stats.isel(draws))


def build_scores(trial_count, advantage=0.0, pareto_k=0.2, draw_count=4000, seed=0):
    """Return noisy scores whose mean is exactly -6 + `advantage`."""
    noise = np.random.default_rng(seed).normal(0, 0.01, trial_count)
    elpd = pd.Series(-6 + advantage + noise - noise.mean())
    return Scores(elpd, pd.Series(pareto_k, elpd.index), 1.0, draw_count)
