"""The generative model that the exact learner inverts, as NumPyro models."""

from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.typing import ArrayLike
from jaxtyping import Array

from egs_ppl.core.hierarchy import sample_population_site
from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_counts import compute_prior_counts
from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.core.priors import resolve_priors, validate_values
from egs_ppl.equations.attention.saliency import SPIKE_WINDOW
from egs_ppl.equations.learning.base import TrialStatistics
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.utils.errors import get_option, validate_integer


def _build_gaussian_counts(spike_window: int, rates: Array) -> dist.Normal:
    """Return the Gaussian with the mean and variance of Binomial(`spike_window`, `rates`)."""
    mean = spike_window * rates
    return dist.Normal(mean, jnp.sqrt(mean * (1 - rates)))


_SPIKE_DISTRIBUTIONS: dict[str, Callable[[int, Array], dist.Distribution]] = {
    "binomial": dist.Binomial,
    "gaussian": _build_gaussian_counts,
}


def environment_model(
    trials: int = 100,
    set_size: int = 4,
    channels: int = 2,
    *,
    phi: ArrayLike = DEFAULTS["phi"],
    theta: ArrayLike = DEFAULTS["theta"],
    change_probability: ArrayLike = DEFAULTS["change_probability"],
    responses: str = "binomial",
    spike_window: int = SPIKE_WINDOW,
) -> None:
    """Sample rates, which are all redrawn with probability lambda between trials, and each item's spikes.

        rho[i, 0] ~ Beta(theta, phi)    rho[i, 1] ~ Beta(phi, theta)    F[x, i] ~ Binomial(N, rho[i, t_x])

    The sites include `change` (trials), `rates` (trials, 2, channels) and `spikes` (trials, items, channels),
    in which item 0 is the target. `activity_sums` and `item_counts` are the arguments of `egs.learn`.

    Args:
        trials, set_size, channels: The numbers of trials, of items on each, and of feature channels.
        phi, theta: The prior counts, with 0 < theta < phi.
        change_probability: lambda.
        responses: The distribution of F: "binomial", or "gaussian" with the same mean and variance.
        spike_window: N.
    """
    validate_values({"phi": phi, "theta": theta, "change_probability": change_probability}, Exact.parameters)
    build_spike_distribution = get_option(_SPIKE_DISTRIBUTIONS, responses, "kind of responses")
    alpha = jnp.array([[theta], [phi]], float)
    rate_prior = dist.Beta(alpha, alpha[::-1]).expand((2, channels)).to_event(2)
    item_class = (jnp.arange(set_size) == 0).astype(int)

    with numpyro.plate("trial", trials):
        # The first trial has newly drawn rates for either value of its `change`.
        change = numpyro.sample("change", dist.Bernoulli(change_probability))
        candidate_rates = numpyro.sample("fresh_rates", rate_prior)
        last_change = jax.lax.cummax(jnp.where(change, jnp.arange(trials), 0))
        rates = numpyro.deterministic("rates", candidate_rates[last_change])
        spike_distribution = build_spike_distribution(spike_window, rates[:, item_class])
        spikes = numpyro.sample("spikes", spike_distribution.to_event(2))

    activity = numpyro.deterministic("activity", spikes / spike_window)
    numpyro.deterministic("activity_sums", jnp.stack([activity[:, 1:].sum(1), activity[:, 0]], axis=1))
    numpyro.deterministic("item_counts", jnp.tile(jnp.array([set_size - 1.0, 1.0]), (trials, 1)))


def stream_model(
    activity_sums: ArrayLike,
    item_counts: ArrayLike,
    components: int,
    *,
    spike_window: float = SPIKE_WINDOW,
    independent: bool = False,
    priors: Mapping[str, PriorLike] | None = None,
) -> None:
    """`environment_model` with priors on lambda, phi and theta, and with its rates and changes marginalised.

    Args:
        activity_sums: (trials, 2, channels), as for `egs.learn`.
        item_counts: (trials, 2).
        components: Of the exact learner, which computes the marginal likelihood. `egs.fit_stream` selects
            this number automatically.
        spike_window: N.
        independent: Whether each channel has its own change process.
        priors: Replacements for the priors of `change_probability`, `prior_strength` and `prior_bias`.
    """
    validate_integer("components", components, 4)
    specs = ParameterSpecs(Exact.parameters)
    resolved_priors = resolve_priors(specs, priors)
    parameters = {name: sample_population_site(name, resolved_priors[name]) for name in specs}
    parameters |= compute_prior_counts(parameters)
    spike_counts = spike_window * jnp.asarray(activity_sums, float)
    observation_counts = spike_window * jnp.asarray(item_counts, float)
    starts_session = jnp.arange(len(spike_counts)) == 0
    statistics = TrialStatistics(jnp.moveaxis(spike_counts, 0, -1), observation_counts.T, starts_session)
    result = Exact(independent, components).filter_trials(statistics, parameters)
    numpyro.factor("log_marginal_likelihood", result.log_predictive.sum())
