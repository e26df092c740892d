"""The results of `egs.learn`."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import betainc, betaln, softmax, xlog1py, xlogy

from egs_ppl.utils.errors import InputError, validate_integer

type ByTrial = Float[np.ndarray, "trials 2 channels"]
"""Class 0 is the distractors and class 1 the target."""

_BISECTION_COUNT = 38
_NEGLIGIBLE_WEIGHT = 1e-16


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A learner's estimates before each trial."""

    rates: ByTrial


@dataclass(frozen=True, eq=False)
class ExactBeliefs(Beliefs):
    """The posterior of an exact learner.

    If each channel changes independently, the results on changes have a last axis of channels.

    The filter merges components, but the full mixture on trial t follows from its outputs. The run that began
    on trial s has the weight

        p(trials before s) lambda (1 - lambda)^(t - s) p(trials s to t | one set of rates)
    """

    variances: ByTrial
    log_predictive: Float[np.ndarray, "trials *channels"]
    """log p(trial | earlier trials), for the ordered spikes: it has no binomial coefficient."""
    components: int
    """The number of components that kept the error within the tolerance."""
    spike_counts: ByTrial = field(repr=False)
    observation_counts: Float[np.ndarray, "trials 2"] = field(repr=False)
    phi: float
    theta: float
    change_probability: float

    @property
    def log_marginal_likelihood(self) -> float:
        """log p(all trials)"""
        return float(self.log_predictive.sum())

    @cached_property
    def just_changed(self) -> Float[np.ndarray, "trials *channels"]:
        """P(a change directly preceded the trial | trials up to and including it). It is 1 on the first."""
        log_likelihood = self._compute_log_marginal(np.diff(self._cumulative_counts, axis=1))
        log_joint = xlogy(1, self.change_probability) + log_likelihood
        probability = np.exp(np.minimum(log_joint - self.log_predictive, 0))
        probability[0] = 1
        return probability

    def last_change(self, trial: int) -> Float[np.ndarray, "starts *channels"]:
        """Return P(the current rates began on trial s | trials 0 to `trial`), for s = 0 ... `trial`."""
        validate_integer("trial", trial, 0, len(self.rates) - 1)
        starts = np.arange(trial + 1)
        log_change = xlogy(starts > 0, self.change_probability)
        log_prior = log_change + xlog1py(trial - starts, -self.change_probability)
        log_predictive = self.log_predictive[: trial + 1]
        log_likelihood_before = np.cumsum(log_predictive, axis=0) - log_predictive
        run_counts = self._cumulative_counts[:, trial + 1, None] - self._cumulative_counts[:, : trial + 1]
        log_likelihood = log_likelihood_before + self._compute_log_marginal(run_counts)
        return softmax((log_likelihood.T + log_prior).T, axis=0)

    def cdf(self, trial: int, rates: ArrayLike) -> Float[np.ndarray, "2 channels"]:
        """Return P(rho <= `rates`) before `trial`. `rates` must broadcast to (2, channels)."""
        weights, alpha, beta = self._build_mixture(trial)
        return (weights * betainc(alpha, beta, np.clip(rates, 0, 1))).sum(0)

    def interval(self, trial: int, probability: float = 0.95) -> Float[np.ndarray, "2 2 channels"]:
        """Return the lower and the upper bound of each rate's central interval before `trial`."""
        if not 0 < probability < 1:
            raise InputError(f"probability must lie between 0 and 1, not {probability}.")
        weights, alpha, beta = (values[:, None] for values in self._build_mixture(trial))
        levels = np.array([1 - probability, 1 + probability])[:, None, None] / 2
        bounds = np.full((2, *self.rates.shape[1:]), 0.5)
        step = 0.25
        for _ in range(_BISECTION_COUNT):
            cumulative_probability = (weights * betainc(alpha, beta, bounds)).sum(0)
            bounds += step * np.sign(levels - cumulative_probability)
            step /= 2
        return bounds

    def _build_mixture(self, trial: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weights, alpha and beta of the unmerged mixture before `trial`, one row a component."""
        validate_integer("trial", trial, 0, len(self.rates) - 1)
        weights = np.ones((1, 1))
        if trial > 0:
            earlier_weights = (1 - self.change_probability) * self.last_change(trial - 1).reshape(trial, -1)
            prior_weights = np.full(earlier_weights.shape[1], self.change_probability)
            weights = np.vstack([earlier_weights, prior_weights])
        starts = np.flatnonzero(weights.max(1) > _NEGLIGIBLE_WEIGHT)
        run_counts = self._cumulative_counts[:, trial, None] - self._cumulative_counts[:, starts]
        alpha, beta = self._prior_counts + run_counts
        return weights[starts, None], alpha, beta

    def _compute_log_marginal(
        self, counts: Float[np.ndarray, "2 runs 2 channels"]
    ) -> Float[np.ndarray, "runs *channels"]:
        """Return log p(each run's spikes and failures | one set of rates, drawn from the prior)."""
        log_ratios = betaln(*(self._prior_counts + counts)) - betaln(*self._prior_counts)
        by_channel = log_ratios.sum(1)
        return by_channel if self.log_predictive.ndim == 2 else by_channel.sum(1)

    @cached_property
    def _cumulative_counts(self) -> Float[np.ndarray, "2 trials+1 2 channels"]:
        """The spikes and the failures before each trial, and after the last."""
        failure_counts = np.maximum(self.observation_counts[..., None] - self.spike_counts, 0)
        counts = np.stack([self.spike_counts, failure_counts])
        return np.pad(counts.cumsum(1), [(0, 0), (1, 0), (0, 0), (0, 0)])

    @property
    def _prior_counts(self) -> Float[np.ndarray, "2 1 2 1"]:
        """alpha0 and beta0 of each class."""
        return np.array([[self.theta, self.phi], [self.phi, self.theta]])[:, None, :, None]
