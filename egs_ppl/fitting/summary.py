"""The summary table of the population parameters, which compares each posterior with its prior."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_counts import compute_prior_counts
from egs_ppl.core.prior_spec import Prior, PriorSpec
from egs_ppl.mcmc.convergence import compute_diagnostics

_PRIOR_DRAW_COUNT = 20_000
_MIN_INFORMATIVE_NARROWING = 0.25
_MIN_INFORMATIVE_SHIFT = 0.5


def summarize_posterior(
    posterior: xr.Dataset, prior_draws: Mapping[str, np.ndarray], specs: ParameterSpecs
) -> pd.DataFrame:
    """Summarize each population parameter that is in both `posterior` and `prior_draws`.

    Returns:
        A row for each parameter: `mean`, `sd`, the `lower` and `upper` bounds of the central 95%, `unit`,
        `between_sd` (the SD among participants), the convergence diagnostics, and

            narrowing = 1 - posterior IQR / prior IQR
            shift = (posterior median - prior median) / prior IQR

        If both are near 0, the estimate is determined by the prior.
    """
    rows = {}
    for name, prior in prior_draws.items():
        if name not in posterior:
            continue
        draws = posterior[name].to_numpy()
        lower, upper = np.quantile(draws, [0.025, 0.975])
        prior_iqr = stats.iqr(prior)
        rows[name] = {
            "mean": draws.mean(),
            "sd": draws.std(ddof=1),
            "lower": lower,
            "upper": upper,
            "unit": specs.get_unit(name),
            "between_sd": _compute_between_participant_sd(posterior, name),
            "narrowing": 1 - stats.iqr(draws) / prior_iqr,
            "shift": (np.median(draws) - np.median(prior)) / prior_iqr,
        }
    return pd.DataFrame.from_dict(rows, orient="index").join(compute_diagnostics(posterior))


def find_prior_dominated_parameters(summary: pd.DataFrame) -> list[str]:
    """Return the parameters of `summary` whose posterior is neither narrower than the prior nor shifted."""
    is_wide = summary["narrowing"] < _MIN_INFORMATIVE_NARROWING
    is_unshifted = summary["shift"].abs() < _MIN_INFORMATIVE_SHIFT
    return list(summary.index[is_wide & is_unshifted])


def sample_priors(priors: Mapping[str, Prior]) -> dict[str, np.ndarray]:
    """Return a fixed sample from each population prior, and of `phi` and `theta`, in display order."""
    generator = np.random.default_rng(0)
    draws = {}
    for name, prior in priors.items():
        if isinstance(prior, PriorSpec):
            draws[name] = prior.build_scipy_distribution().rvs(_PRIOR_DRAW_COUNT, generator)
        else:
            draws[name] = np.array(prior)
    if "change_probability" not in draws:
        return draws
    return {"change_probability": draws["change_probability"]} | compute_prior_counts(draws) | draws


def _compute_between_participant_sd(posterior: xr.Dataset, name: str) -> float:
    """Return the posterior mean of the participants' SD on the natural scale, or NaN if it is shared."""
    if f"{name}_participant" not in posterior:
        return np.nan
    return float(posterior[f"{name}_participant"].std("participant", ddof=1).mean())
