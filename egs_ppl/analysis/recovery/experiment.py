"""One simulated experiment: parameters from the priors, responses from the model itself, and fits to them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from egs_ppl.analysis.comparison.scoring import leave_one_out
from egs_ppl.analysis.jobs import Job
from egs_ppl.core.hierarchy import varies_by_participant
from egs_ppl.core.prior_spec import PriorSpec
from egs_ppl.fitting.config import FitConfig, Setup
from egs_ppl.fitting.evaluation import MAX_REJECTION_COUNT, PosteriorEvaluator
from egs_ppl.models.trial_model import TrialModel
from egs_ppl.utils.errors import InputError, get_option
from egs_ppl.utils.progress import ProgressMonitor

RANKED_DRAW_COUNT = 99
"""A true value is ranked among this many draws, spaced so widely that they are nearly independent."""


def simulate_experiment(
    config: FitConfig, design: pd.DataFrame, truth: Mapping[str, float], seed: list[int]
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Sample the parameters from their priors, and then the responses from the model.

    Args:
        config: The model and its priors.
        design: The trial table. Any responses are replaced.
        truth: Values of population parameters, which are then not sampled.
        seed: For `numpy.random.default_rng`.

    Returns:
        The trials with responses, and the population's parameters.

    Raises:
        InputError: If `truth` has an unknown name, or the model's constraint rejects every proposal.
    """
    setup = config.build_setup(design)
    encoder, model, priors = setup
    assert isinstance(model, TrialModel)
    generator = np.random.default_rng(seed)
    for _ in range(MAX_REJECTION_COUNT):
        values, draw = _sample_population(setup, truth, generator)
        evaluator = PosteriorEvaluator(encoder, model, priors, draw)
        if not model.has_log_factors:
            break
        proposal, log_factor = evaluator.propose_participants(int(generator.integers(2**31)))
        if -generator.exponential() < log_factor:
            accepted = {name: draw[name].copy(data=value[None, None]) for name, value in proposal.items()}
            evaluator = replace(evaluator, posterior=draw.assign(accepted))
            break
    else:
        raise InputError(
            "These priors and true values give a negative non-decision time, mu0 - residual_tail."
        )
    sampled = evaluator.sample_responses(int(generator.integers(2**31)))
    responses = {name: sampled[name].to_numpy()[0, 0] for name in ("rt", "correct") if name in sampled}
    return design.assign(**responses, simulated=True).astype({"rt": float}), values


def _sample_population(
    setup: Setup, truth: Mapping[str, float], generator: np.random.Generator
) -> tuple[dict[str, float], xr.Dataset]:
    """Return the population's parameters, also as one posterior draw in which no participant has values."""
    encoder, model, priors = setup
    participant_names = encoder.participants
    varying_names = [
        name
        for name in model.get_parameter_specs(encoder.structure)
        if varies_by_participant(name, priors, len(participant_names))
    ]
    values = {
        name: float(prior.build_scipy_distribution().rvs(random_state=generator))
        for name, prior in priors.items()
        if isinstance(prior, PriorSpec)
        and (not name.endswith("_spread") or name.removesuffix("_spread") in varying_names)
    }
    for name in truth:
        get_option(values, name, "parameter to set,")
    values |= truth
    draw = xr.Dataset({name: (("chain", "draw"), [[value]]) for name, value in values.items()})
    # A participant without a value is drawn from the population.
    missing = xr.DataArray(
        np.full((1, 1, len(participant_names)), np.nan),
        {"chain": [0], "draw": [0], "participant": list(participant_names)},
    )
    return values, draw.assign({f"{name}_participant": missing for name in varying_names})


@dataclass(frozen=True)
class RecoveryJob(Job):
    """Simulates one experiment from a model, and fits the same model to it."""

    config: FitConfig
    design: pd.DataFrame
    truth: Mapping[str, float]
    simulation_index: int

    def run(self, monitor: ProgressMonitor) -> list[dict[str, Any]]:
        """Return a row for each population parameter: its true value, estimate, 90% interval and rank."""
        seed = self.config.seed
        trials, truth = simulate_experiment(
            self.config, self.design, self.truth, [seed, self.simulation_index]
        )
        fit = replace(self.config, seed=seed + self.simulation_index).fit(trials, monitor)
        rows = []
        for name, value in truth.items():
            draws = fit.posterior[name].to_numpy().ravel()
            thinned = draws[np.linspace(0, len(draws) - 1, RANKED_DRAW_COUNT).astype(int)]
            lower, median, upper = np.quantile(draws, [0.05, 0.5, 0.95])
            rows.append(
                {
                    "parameter": name,
                    "truth": value,
                    "lower": lower,
                    "median": median,
                    "upper": upper,
                    "rank": int((thinned < value).sum()),
                    "converged": fit.convergence.converged,
                }
            )
        return rows


@dataclass(frozen=True)
class ConfusionJob(Job):
    """Simulates one experiment from the model `source`, and fits the model `fitted` to it."""

    source: FitConfig
    fitted: FitConfig
    design: pd.DataFrame
    truth: Mapping[str, float]
    includes_answers: bool
    simulation_index: int

    def run(self, monitor: ProgressMonitor) -> dict[str, Any]:
        """Return the fit's leave-one-out elpd, and whether it converged."""
        seed = [self.source.seed, self.simulation_index]
        trials, _ = simulate_experiment(self.source, self.design, self.truth, seed)
        fit = self.fitted.fit(trials, monitor)
        return {
            "elpd": float(leave_one_out(fit, self.includes_answers).elpd.sum()),
            "converged": fit.convergence.converged,
        }
