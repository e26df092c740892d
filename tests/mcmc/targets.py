"""An analytic hierarchical density. Its parameters are data, so all tests share its compilation."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from egs_ppl.mcmc.chains import ChainRunner
from egs_ppl.mcmc.convergence import Diagnostics
from egs_ppl.mcmc.driver import run_mcmc
from egs_ppl.mcmc.target import Evaluation, Initialization, Position
from egs_ppl.mcmc.warmup import initialize_chains

PARTICIPANT_COUNT = 4


class Mixture(NamedTuple):
    """Two Gaussians with diagonal covariances. Shapes are (..., 2) and (..., 2, dimension)."""

    weights: np.ndarray
    means: np.ndarray
    sds: np.ndarray

    def compute_log_density(self, point):
        log_densities = -jnp.square((point[..., None, :] - self.means) / self.sds) / 2 - jnp.log(self.sds)
        return jax.nn.logsumexp(jnp.log(self.weights) + log_densities.sum(-1), axis=-1)


def create_mixture(second_weights, means, sds):
    weights = np.stack([1 - np.asarray(second_weights, float), second_weights], axis=-1)
    shape = (*weights.shape, np.shape(means)[-1])
    return Mixture(weights, *(np.broadcast_to(np.array(x, float), shape) for x in (means, sds)))


def create_gaussian(means, sds):
    means = np.array(means, float)
    sds = np.broadcast_to(sds, means.shape)
    return create_mixture(np.full(means.shape[:-1], 0.5), means[..., None, :], sds[..., None, :])


class HierarchicalData(NamedTuple):
    prior: Mixture
    """Of the population's (mean_x, mean_y, log_sd)."""
    likelihood: Mixture
    """Of each participant's (x, y)."""


@dataclass(frozen=True)
class HierarchicalTarget:
    """Each participant's (x, y) is Normal((mean_x, mean_y), exp(log_sd))."""

    trace_count = 0

    def evaluate(self, position, data):
        HierarchicalTarget.trace_count += 1
        population, participant = position
        mean, precision = self.compute_population_moments(population)
        deviations = participant - mean
        log_densities = (jnp.log(precision) - precision * deviations**2).sum(-1) / 2
        log_densities += data.likelihood.compute_log_density(participant)
        values = {
            "mean_x": population[0],
            "log_sd": population[2],
            "x": participant[:, 0],
            "y": participant[:, 1],
        }
        log_density = data.prior.compute_log_density(population) + log_densities.sum()
        return Evaluation(log_density, values, deviations, log_densities)

    def compute_population_moments(self, population):
        return population[:2], jnp.full(2, jnp.exp(-2 * population[2]))


INITIALIZATION = Initialization(
    position=Position(np.zeros(3), np.zeros((PARTICIPANT_COUNT, 2))),
    scales=Position(np.ones(3), np.ones((PARTICIPANT_COUNT, 2))),
    observation_counts=np.full(PARTICIPANT_COUNT, 100.0),
    is_direct=np.zeros(3, bool),
    is_coupled=np.array([True, True, False]),
)

OBSERVATIONS = np.array([[-1.0, 0.3], [0.2, -0.4], [0.5, 0.1], [1.4, 0.6]])


def create_gaussian_data(observation_sd):
    """With a large `observation_sd` the centred posterior is a funnel; with a small one, the non-centred."""
    return HierarchicalData(
        create_gaussian([0, 0, -1], [2, 2, 1]), create_gaussian(OBSERVATIONS, observation_sd)
    )


def integrate_population(observation_sd):
    """Return the posterior (mean, SD) of mean_x and log_sd under `create_gaussian_data`, by quadrature."""
    log_sd = np.linspace(-7, 4, 1101)
    variance = np.exp(2 * log_sd) + observation_sd**2
    precision = PARTICIPANT_COUNT / variance + 1 / 4
    means = OBSERVATIONS.sum(0)[:, None] / variance / precision
    log_weights = -((log_sd + 1) ** 2) / 2 - PARTICIPANT_COUNT * np.log(variance) - np.log(precision)
    log_weights += (precision * np.square(means).sum(0) - np.square(OBSERVATIONS).sum() / variance) / 2
    weights = np.exp(log_weights - log_weights.max())
    moments = {}
    for name, values, variances in [("mean_x", means[0], 1 / precision), ("log_sd", log_sd, 0)]:
        mean = np.average(values, weights=weights)
        moments[name] = mean, np.average((values - mean) ** 2 + variances, weights=weights) ** 0.5
    return moments


@cache
def compile_function(function):
    """Without LLVM's optimisations, which take longer than these small programs run."""
    return jax.jit(function, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})


def create_runner(data, target=None, initialization=INITIALIZATION, **options):
    return ChainRunner(target or HierarchicalTarget(), data, initialization, compile_function, **options)


def diagnose_draws(draws):
    dimensions = ("chain", "draw", "participant")
    posterior = xr.Dataset({name: (dimensions[: x.ndim], x) for name, x in draws.values.items()})
    return Diagnostics.from_draws(
        posterior, xr.Dataset({"diverging": (dimensions[:2], draws.statistics["diverging"])})
    )


def sample_target(runner, seed=0, draw_count=500, max_draw_count=4000, positions=None):
    state = initialize_chains(jax.random.key(seed), runner, 4)
    if positions is not None:
        state = replace(state, positions=positions)
    return run_mcmc(runner, state, draw_count, max_draw_count, diagnose_draws)


def get_events(result, action):
    return [event for event in result.state.events if event["action"] == action]
