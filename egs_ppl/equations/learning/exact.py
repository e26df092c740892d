"""Bayesian inference in the changing environment: a mixture of Betas over the time of the last change."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.parameter import Parameters
from egs_ppl.equations.learning import mixture
from egs_ppl.equations.learning.base import Learner, Rates, TrialStatistics, get_prior_alpha
from egs_ppl.equations.learning.mixture import AdjacentPairs, ByProcess, Mixture

type ByCell = Float[Array, "processes cells *trials"]


class FilterResult(NamedTuple):
    """The moments of each rho before each trial, and log p(trial | earlier trials)."""

    rates: Float[Array, "trials 2 channels"]
    variances: Float[Array, "trials 2 channels"]
    log_predictive: Float[Array, "trials processes"]


@dataclass(frozen=True)
class Exact(Learner):
    """The mixture filter.

    After a trial, it weights each component by its marginal likelihood, adds the counts, scales the weights
    by 1 - lambda, and adds the prior with weight lambda. It is exact up to trial `components`. Each later
    trial merges the two adjacent components that differ least.
    """

    independent: bool = False
    """Whether each channel has its own change process."""
    components: int = 64

    def start(self, trial: TrialStatistics, parameters: Parameters) -> Mixture:
        return mixture.initialize_mixture(*self.get_prior(trial, parameters), self.components)

    def rates(self, state: Mixture, parameters: Parameters) -> Rates:
        return self.group_by_class(mixture.compute_mean(state))

    def update(self, state: Mixture, trial: TrialStatistics, parameters: Parameters) -> Mixture:
        return self._advance(state, trial, parameters)[0]

    def compute_rates(self, trials: TrialStatistics, parameters: Parameters) -> Rates:
        return jnp.moveaxis(self.filter_trials(trials, parameters).rates, 0, -1)

    def filter_trials(self, trials: TrialStatistics, parameters: Parameters) -> FilterResult:
        """Run the filter. Only the current mixture is kept in memory."""

        # A gradient then stores one mixture a trial, and none of the terms of its likelihood.
        @partial(jax.checkpoint, prevent_cse=False)
        def step(
            state: Mixture, trial: TrialStatistics, parameters: Parameters
        ) -> tuple[Mixture, FilterResult]:
            next_state, log_predictive = self._advance(state, trial, parameters)
            variances = self.group_by_class(mixture.compute_variance(state))
            return next_state, FilterResult(self.rates(state, parameters), variances, log_predictive)

        return self.scan_trials(step, trials, parameters)

    def update_without_merging(
        self, state: Mixture, trial: TrialStatistics, parameters: Parameters
    ) -> tuple[AdjacentPairs, ByProcess]:
        """Return the exact update, which has one more component, and the log probability of the trial."""
        posterior, log_predictive = mixture.condition_on_counts(state, *self.get_counts(trial))
        prior = self.get_prior(trial, parameters)
        return mixture.predict_change(posterior, *prior, parameters["change_probability"]), log_predictive

    def get_counts(self, trials: TrialStatistics) -> tuple[ByCell, ByCell]:
        """Return the sums of f and of 1 - f."""
        failure_counts = jnp.maximum(trials.item_counts[:, None] - trials.activity_sums, 0)
        return self.group_by_process(trials.activity_sums), self.group_by_process(failure_counts)

    def get_prior(self, trials: TrialStatistics, parameters: Parameters) -> tuple[ByCell, ByCell]:
        """Return alpha0 and beta0."""
        sums = trials.activity_sums
        alpha = jnp.broadcast_to(get_prior_alpha(parameters, sums.shape[2:]), sums.shape).astype(sums.dtype)
        return self.group_by_process(alpha), self.group_by_process(alpha[::-1])

    def group_by_process(self, values: Rates) -> ByCell:
        return values.swapaxes(0, 1) if self.independent else values.reshape(1, -1, *values.shape[2:])

    def group_by_class(self, values: ByCell) -> Rates:
        return values.swapaxes(0, 1) if self.independent else values.reshape(2, -1, *values.shape[2:])

    def _advance(
        self, state: Mixture, trial: TrialStatistics, parameters: Parameters
    ) -> tuple[Mixture, ByProcess]:
        pairs, log_predictive = self.update_without_merging(state, trial, parameters)
        return mixture.merge_pair(pairs, mixture.find_min_cost_merge(pairs)), log_predictive
