"""Fit and evaluate a `UserModel` with NumPyro's own tools."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array
from numpyro import handlers
from numpyro.infer import MCMC, NUTS, Predictive, init_to_median

from egs_ppl.execution.compilation import TRACING_LOCK
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.experiments.table import exclusions
from egs_ppl.fitting.evaluation import label_trial_draws, thin_draws
from egs_ppl.models.user_model import OBSERVED_SITES, UserModel

_WARMUP_DRAW_COUNT = 500
_PRIOR_DRAW_COUNT = 2000

type Trace = Mapping[str, Mapping[str, Any]]


def get_observed_mask(model: UserModel, trials: pd.DataFrame) -> np.ndarray:
    """Return which rows count in the model's likelihood."""
    return (exclusions(trials, model.predicts_errors) == "").to_numpy()


def sample_user_model(
    model: UserModel,
    trials: pd.DataFrame,
    observed_mask: np.ndarray,
    chain_count: int,
    draw_count: int,
    seed: int,
) -> tuple[xr.Dataset, xr.Dataset]:
    """Run NUTS. Returns the posterior and the sampler's statistics."""
    kernel = NUTS(model.bind(trials, observed_mask), target_accept_prob=0.9, init_strategy=init_to_median)
    sampler = MCMC(
        kernel,
        num_warmup=_WARMUP_DRAW_COUNT,
        num_samples=draw_count,
        num_chains=chain_count,
        chain_method="sequential",
        progress_bar=False,
    )
    with TRACING_LOCK, jax.enable_x64(True):
        sampler.run(jax.random.key(seed))
        draws, statistics = jax.device_get((sampler.get_samples(True), sampler.get_extra_fields(True)))
    coordinates = {"chain": np.arange(chain_count), "draw": np.arange(draw_count)}

    def build_dataset(arrays: dict[str, np.ndarray]) -> xr.Dataset:
        variables = {}
        for name, values in arrays.items():
            variables[name] = (*coordinates, *(f"{name}_{axis}" for axis in range(values.ndim - 2))), values
        return xr.Dataset(variables, coordinates)

    return build_dataset(draws), build_dataset(statistics)


@dataclass(frozen=True)
class UserEvaluator:
    """The `Evaluator` of a `UserModel`, on the fitted trials."""

    model: UserModel
    trials: pd.DataFrame
    posterior: xr.Dataset

    def thin(self, draw_count: int) -> Self:
        return replace(self, posterior=thin_draws(self.posterior, draw_count))

    def compute_log_likelihood(self, includes_answers: bool = True) -> xr.Dataset:
        names = OBSERVED_SITES if includes_answers else ("rt",)

        def compute(trace: Trace) -> dict[str, Array]:
            first, *others = (trace[x]["fn"].log_prob(trace[x]["value"]) for x in names if x in trace)
            return {"rt": sum(others, first)}

        return self._collect(compute, get_observed_mask(self.model, self.trials), seed=0)

    def sample_responses(self, seed: int) -> xr.Dataset:
        names = (*OBSERVED_SITES, "expected_steps")
        return self._collect(lambda trace: {x: trace[x]["value"] for x in names if x in trace}, None, seed)

    def sample_priors(self) -> dict[str, np.ndarray]:
        names = [str(name) for name, draws in self.posterior.items() if draws.ndim == 2]
        predictive = Predictive(
            self.model.bind(self.trials, None), num_samples=_PRIOR_DRAW_COUNT, return_sites=names
        )
        with TRACING_LOCK, jax.enable_x64(True):
            return jax.device_get(predictive(jax.random.key(0)))

    def _collect(
        self, query: Callable[[Trace], dict[str, Array]], conditioned_mask: np.ndarray | None, seed: int
    ) -> xr.Dataset:
        model = self.model.bind(self.trials, conditioned_mask)
        observed_mask = get_observed_mask(self.model, self.trials)
        index = sort_by_session(self.trials).index.argsort()[observed_mask]

        def evaluate(inputs: tuple[dict[str, Array], Array]) -> dict[str, Array]:
            draw, key = inputs
            trace = handlers.trace(handlers.seed(handlers.substitute(model, draw), key)).get_trace()
            return {
                name: x[index].astype(bool if name == "correct" else np.float32)
                for name, x in query(trace).items()
            }

        shape = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        draws = {str(name): x.to_numpy().reshape(-1, *x.shape[2:]) for name, x in self.posterior.items()}
        with TRACING_LOCK, jax.enable_x64(True):
            results = jax.lax.map(
                evaluate, (draws, jax.random.split(jax.random.key(seed), shape[0] * shape[1]))
            )
        arrays = {name: np.array(values).reshape(*shape, -1) for name, values in results.items()}
        return label_trial_draws(arrays, self.posterior, np.flatnonzero(observed_mask))
