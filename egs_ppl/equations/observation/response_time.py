"""The distribution of an RT: a mixture over the outcomes of the search and lapses, within the RT limits."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro.distributions import Distribution, constraints

from egs_ppl.core.parameter import PROBABILITY, SHARED, Parameter

LAPSE = Parameter("share of RTs unrelated to the search", "", PROBABILITY, 1e-4, "Beta(1.5, 400)", SHARED)

_MAX_SAMPLING_ATTEMPTS = 10_000
_MIN_IN_RANGE_PROBABILITY = 1e-7
"""The resolution of float32 near 1. Rounding could otherwise make the probability zero or negative."""


class TimeDistribution(Protocol):
    """A pytree of arrays that broadcast together. Times are in ms."""

    @property
    def mean(self) -> Array: ...

    def compute_density(self, rt: Array) -> Array: ...

    def compute_cdf(self, rt: float) -> Array: ...

    def sample(self, uniforms: Float[Array, "2 *shape"], key: Array) -> Float[Array, "*shape"]:
        """Transform two uniform numbers to each time. A distribution that needs more uses `key`."""
        ...


class ResponseTime(Distribution):
    """p(RT) = ((1 - lapse) sum_k weights[k] components[k](RT) + lapse Uniform(rt_range)) / P(RT in rt_range)

    Args:
        weights: P(outcome), with the shape (outcomes, trials).
        components: The distribution of RT for each outcome. Its arrays broadcast to that shape.
        lapse: P(lapse), a scalar or one value a trial.
        rt_range: In ms. Draws always lie within it.
        is_truncated: Whether the density accounts for the lower and the upper limit. Each limit costs as much
            as the density itself, so one that excludes almost no RTs is ignored.
        in_range: The result of `compute_in_range_probability`, if the caller has it.
    """

    pytree_data_fields = ("weights", "components", "lapse", "in_range")
    pytree_aux_fields = ("rt_range", "is_truncated")

    def __init__(
        self,
        weights: Float[Array, "outcomes trials"],
        components: TimeDistribution,
        lapse: Array,
        rt_range: tuple[float, float],
        is_truncated: tuple[bool, bool] = (True, True),
        in_range: Float[Array, " trials"] | None = None,
    ) -> None:
        self.weights = weights
        self.components = components
        self.lapse = lapse
        self.rt_range = rt_range
        self.is_truncated = is_truncated
        self.in_range = in_range
        super().__init__(batch_shape=weights.shape[1:], validate_args=False)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.interval(*self.rt_range)

    @property
    def mean(self) -> Array:
        """Of the RTs that are not lapses, whether or not they are within `rt_range`."""
        return (self.weights * self.components.mean).sum(0)

    def log_prob(self, value: Array, intermediates: None = None) -> Array:
        if jnp.ndim(value) > 1:
            return jax.vmap(self.log_prob)(value)
        low, high = self.rt_range
        rt = jnp.asarray(value, self.weights.dtype)
        search_density = (self.weights * self.components.compute_density(rt)).sum(0)
        lapse_density = ((low <= rt) & (rt <= high)) * jnp.asarray(1 / (high - low), rt.dtype)
        density = (1 - self.lapse) * search_density + self.lapse * lapse_density
        in_range = self.compute_in_range_probability() if self.in_range is None else self.in_range
        is_excluded = (self.is_truncated[0] & (rt < low)) | (self.is_truncated[1] & (rt > high))
        # The caller's precision from here on: a float32 sum over many trials is too coarse for a sampler.
        return jnp.where(is_excluded, -jnp.inf, jnp.log(density / in_range)).astype(float)

    def compute_in_range_probability(self) -> Float[Array, " trials"] | float:
        """Return P(RT within `rt_range`), before truncation."""
        if not any(self.is_truncated):
            return 1.0
        low, high = self.rt_range
        below = self.components.compute_cdf(low) if self.is_truncated[0] else 0.0
        above = 1 - self.components.compute_cdf(high) if self.is_truncated[1] else 0.0
        excluded = (self.weights * (below + above)).sum(0)
        return jnp.maximum(1 - (1 - self.lapse) * excluded, _MIN_IN_RANGE_PROBABILITY)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        """Sample by rejection. The result is NaN where almost no RT is within `rt_range`."""
        low, high = self.rt_range
        shape = sample_shape + self.batch_shape
        cumulative = jnp.cumsum(self.weights, axis=0).T
        components = jax.tree.map(lambda x: jnp.broadcast_to(x, self.weights.shape), self.components)

        def attempt(state: tuple[int, Array]) -> tuple[int, Array]:
            attempt_count, rt = state
            outcome_key, rt_key = jax.random.split(jax.random.fold_in(key, attempt_count))
            outcome = (cumulative[:, :-1] < jax.random.uniform(outcome_key, shape)[..., None]).sum(-1)
            selected = jax.tree.map(lambda x: x[outcome, jnp.arange(shape[-1])], components)
            proposal = sample_rt(rt_key, selected, self.lapse, self.rt_range, shape).astype(rt.dtype)
            is_accepted = jnp.isnan(rt) & (low <= proposal) & (proposal <= high)
            return attempt_count + 1, jnp.where(is_accepted, proposal, rt)

        def is_incomplete(state: tuple[int, Array]) -> Array:
            return jnp.isnan(state[1]).any() & (state[0] < _MAX_SAMPLING_ATTEMPTS)

        return jax.lax.while_loop(is_incomplete, attempt, (0, jnp.full(shape, jnp.nan, cumulative.dtype)))[1]


def sample_rt(
    key: Array,
    distribution: TimeDistribution,
    lapse: Array,
    lapse_range: tuple[float, float],
    shape: tuple[int, ...],
) -> Array:
    """Sample from `distribution` or, with probability `lapse`, uniformly from `lapse_range`."""
    uniforms = jax.random.uniform(key, (4, *shape), minval=1e-7, maxval=1 - 1e-7)
    search_rt = distribution.sample(uniforms[:2], jax.random.fold_in(key, 1))
    low, high = lapse_range
    return jnp.where(uniforms[2] < lapse, low + (high - low) * uniforms[3], search_rt)
