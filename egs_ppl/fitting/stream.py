"""Infer the environment's lambda, phi and theta from a stream of feature responses.

With at most three unknowns, independence Metropolis is efficient and needs no gradient of the filter.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array, Float, PRNGKeyArray
from numpy.typing import ArrayLike
from numpyro.distributions.transforms import Transform, biject_to
from numpyro.infer.util import potential_energy

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_spec import Prior, PriorLike, PriorSpec
from egs_ppl.core.priors import resolve_priors
from egs_ppl.equations.attention.saliency import SPIKE_WINDOW
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.convergence import Convergence
from egs_ppl.fitting.result import label_draws
from egs_ppl.fitting.sampling import create_key
from egs_ppl.fitting.summary import sample_priors, summarize_posterior
from egs_ppl.mcmc.independence import (
    Points,
    StudentProposal,
    fit_proposal,
    resample_initial_state,
    run_independence_chains,
)
from egs_ppl.mcmc.state import split_on_host
from egs_ppl.models.component_selection import select_component_count, validate_tolerance
from egs_ppl.models.environment import stream_model
from egs_ppl.models.learner_session import validate_activities, validate_stream
from egs_ppl.utils.errors import ConvergenceWarning, InputError, validate_integer

_CHAIN_COUNT = 4
_CHECK_INTERVAL = 256
"""Draws per chain between convergence checks."""
_BATCH_SIZE = 16
"""Points per call of the compiled density."""
_INITIAL_COMPONENT_COUNT = 16
_INITIAL_PROPOSAL_VARIANCE = 2

type Stream = tuple[np.ndarray, np.ndarray]
"""Activity sums and item counts."""


@dataclass(frozen=True, eq=False)
class StreamFit:
    """The result of `egs.fit_stream`."""

    priors: Mapping[str, Prior]
    posterior: xr.Dataset
    sample_stats: xr.Dataset
    components: int

    @cached_property
    def convergence(self) -> Convergence:
        return Convergence.from_draws(self.posterior, self.sample_stats)

    def summary(self) -> pd.DataFrame:
        specs = ParameterSpecs(Exact.parameters)
        table = summarize_posterior(self.posterior, sample_priors(self.priors), specs)
        return table.drop(columns="between_sd")


class _StreamTarget(NamedTuple):
    priors: tuple[tuple[str, Prior], ...]
    independent: bool
    component_count: int

    @property
    def transforms(self) -> dict[str, Transform]:
        """For each unknown, the bijection from the real line to its prior's support."""
        return {
            name: biject_to(prior.build_distribution().support)
            for name, prior in self.priors
            if isinstance(prior, PriorSpec)
        }

    def compute_energy(self, stream: Stream, point: Float[Array, " dimension"]) -> Array:
        options = {"spike_window": 1, "independent": self.independent, "priors": dict(self.priors)}
        unconstrained = dict(zip(self.transforms, point, strict=True))
        return potential_energy(stream_model, (*stream, self.component_count), options, unconstrained)


def fit_stream(
    activity_sums: ArrayLike,
    item_counts: ArrayLike,
    *,
    spike_window: float = SPIKE_WINDOW,
    independent: bool = False,
    priors: Mapping[str, PriorLike] | None = None,
    tolerance: float = 0.05,
    max_draws: int = 4096,
    seed: int = 0,
) -> StreamFit:
    """Sample the posterior of `stream_model` until it has converged.

    Args:
        activity_sums: As `egs.learn` takes them, and likewise `item_counts`.
        spike_window: N, the observations behind each item's activity. 1 for a stream of zeros and ones.
        independent: Whether each channel has changes of its own.
        priors: For `change_probability`, `prior_strength` and `prior_bias`, as `egs.fit` takes them.
        tolerance: How far, in nats, the error of the log density may vary over the posterior.
        max_draws: For each of the four chains.

    Warns:
        ConvergenceWarning: If `max_draws` were too few.
    """
    stream = validate_stream(activity_sums, item_counts, spike_window)
    validate_activities(*stream)
    validate_tolerance(tolerance)
    validate_integer("seed", seed, 0)
    validate_integer("max_draws", max_draws, _CHECK_INTERVAL)
    resolved = resolve_priors(Exact.parameters, priors)
    prior_items = tuple((name, resolved[name]) for name in Exact.parameters)
    target = _StreamTarget(prior_items, independent, _INITIAL_COMPONENT_COUNT)

    with jax.enable_x64(True):
        dimension = len(target.transforms)
        if not dimension:
            raise InputError("Every parameter is fixed, so there is nothing to fit.")
        proposal = StudentProposal(np.zeros(dimension), _INITIAL_PROPOSAL_VARIANCE * np.eye(dimension))
        key = create_key(seed)
        while True:
            key, proposal_key, chain_key = split_on_host(key, 3)
            proposal = fit_proposal(proposal_key, partial(_compute_log_density, target, stream), proposal)
            result, points = _sample_until_converged(chain_key, target, stream, proposal, max_draws)
            component_count = _select_component_count(target, stream, points, tolerance)
            if component_count == target.component_count:
                break
            target = target._replace(component_count=component_count)
    if not result.convergence.converged:
        figures = f"R-hat {result.convergence.max_r_hat:.3f}, ESS {result.convergence.min_ess:.0f}"
        warnings.warn(f"Not converged ({figures}): raise max_draws.", ConvergenceWarning, stacklevel=2)
    return result


def _sample_until_converged(
    key: PRNGKeyArray, target: _StreamTarget, stream: Stream, proposal: StudentProposal, max_draw_count: int
) -> tuple[StreamFit, Points]:
    """Return the fit, and the unconstrained draws of all chains."""
    log_density = partial(_compute_log_density, target, stream)
    key, initial_key = split_on_host(key)
    state = resample_initial_state(initial_key, log_density, proposal, _CHAIN_COUNT)
    parts = []
    for _ in range(max_draw_count // _CHECK_INTERVAL):
        key, part_key = split_on_host(key)
        state, part = run_independence_chains(part_key, state, log_density, proposal, _CHECK_INTERVAL)
        parts.append(part)
        draws = np.concatenate(parts, axis=1)
        result = _build_fit(target, draws)
        if result.convergence.converged:
            break
    return result, np.concatenate(draws)


def _compute_log_density(
    target: _StreamTarget, stream: Stream, points: Points
) -> Float[np.ndarray, " points"]:
    compute_energies = compile_function(_compute_energies)
    batches = np.split(points, len(points) // _BATCH_SIZE)
    return -np.concatenate([compute_energies(target, stream, batch) for batch in batches])


def _compute_energies(
    target: _StreamTarget, stream: Stream, points: Float[Array, "points dimension"]
) -> Array:
    return jax.vmap(partial(target.compute_energy, stream))(points)


def _select_component_count(target: _StreamTarget, stream: Stream, draws: Points, tolerance: float) -> int:
    """Test the tolerance at each parameter's extreme draws and at others. A constant error is ignored."""
    extreme_indices = np.concatenate([draws.argmin(0), draws.argmax(0)])
    other_indices = np.linspace(0, len(draws) - 1, _BATCH_SIZE - len(extreme_indices), dtype=int)
    points = draws[np.append(extreme_indices, other_indices)]

    def compute_centered_densities(component_count: int) -> tuple[np.ndarray, None]:
        log_densities = _compute_log_density(target._replace(component_count=component_count), stream, points)
        return log_densities - log_densities.mean(), None

    return select_component_count(
        compute_centered_densities, tolerance, len(stream[0]), target.component_count
    )[0]


def _build_fit(target: _StreamTarget, draws: Float[np.ndarray, "chains draws dimension"]) -> StreamFit:
    transforms = target.transforms.items()
    values = {name: np.array(transform(draws[..., i])) for i, (name, transform) in enumerate(transforms)}
    statistics = {"diverging": np.zeros(draws.shape[:2], bool)}
    priors = dict(target.priors)
    return StreamFit(priors, *label_draws(values, statistics, priors, pd.Index([])), target.component_count)
