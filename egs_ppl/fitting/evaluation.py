"""Run a model at each posterior draw in turn, so that memory holds only the result."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self
from zlib import crc32

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array

from egs_ppl.core.displays import Displays
from egs_ppl.core.hierarchy import HierarchicalSource
from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_spec import Prior, PriorSpec
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.observation.response import Response
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.summary import sample_priors
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.trial_model import Prediction, TrialModel

type Query = Callable[[Context, Prediction, Array], dict[str, Array]]
"""Computes arrays from a model that has run at one draw. The last argument is a random key."""

type Draw = dict[str, np.ndarray]

MAX_REJECTION_COUNT = 200


class Evaluator(Protocol):
    """Each dataset has the dimensions chain, draw and `trial`, the table's row. Masked rows are omitted."""

    def thin(self, draw_count: int) -> Self:
        """Return an evaluator with about `draw_count` draws in all."""
        ...

    def compute_log_likelihood(self, includes_answers: bool = True) -> xr.Dataset:
        """Return `rt`: the log density per ms of each RT, jointly with its answer or given it."""
        ...

    def sample_responses(self, seed: int) -> xr.Dataset:
        """Return a new `rt` and, if the model has them, `correct` and `expected_steps`."""
        ...

    def sample_priors(self) -> dict[str, np.ndarray]:
        """Return a fixed sample from the prior of each population parameter."""
        ...


@dataclass(frozen=True)
class PosteriorEvaluator:
    """The `Evaluator` of a `TrialModel`, on the fitted trials or else on `new` ones."""

    encoder: Encoder
    model: TrialModel
    priors: Mapping[str, Prior]
    posterior: xr.Dataset
    new: pd.DataFrame | None = None

    @cached_property
    def trials(self) -> pd.DataFrame:
        """In the order of `displays`. New trials are followed by reference trials, which are masked."""
        return self.encoder.trials if self.new is None else self.encoder.add_reference_trials(self.new)

    @cached_property
    def displays(self) -> Displays:
        return self.model.encode(self.encoder, None if self.new is None else self.trials)

    def thin(self, draw_count: int) -> Self:
        return replace(self, posterior=thin_draws(self.posterior, draw_count))

    def compute_log_likelihood(self, includes_answers: bool = True) -> xr.Dataset:
        return self._collect(_compute_joint_density if includes_answers else _compute_rt_density, seed=0)

    def sample_responses(self, seed: int) -> xr.Dataset:
        return self._collect(_sample_responses, seed)

    def sample_priors(self) -> dict[str, np.ndarray]:
        return sample_priors(self.priors)

    def propose_participants(self, seed: int) -> tuple[Draw, float]:
        """Return the participants' values at the only draw, before rejection, and the log factor."""
        dataset = self.model.build_dataset(self.displays)
        (proposal,) = self._run_draws(_get_participant_values, dataset, seed, rejects=False)
        log_factor = proposal.pop("participant_log_factor").sum() + proposal.pop("population_log_factor")
        return proposal, float(log_factor)

    def iterate_draws(self, query: Query, dataset: Dataset, seed: int) -> Iterator[Draw]:
        """Yield the result of `query` at each draw. New participants are drawn from the population."""
        return self._run_draws(query, dataset, seed, rejects=self.model.has_log_factors)

    def _run_draws(self, query: Query, dataset: Dataset, seed: int, rejects: bool) -> Iterator[Draw]:
        posterior = self.posterior
        priors = self.priors
        if "participant" in posterior.dims:
            posterior = posterior.reindex(participant=list(self.encoder.list_participants(self.trials)))
        else:
            # The fit of one participant has no information on how others differ.
            priors = {name: 0.0 if name.endswith("_spread") else prior for name, prior in priors.items()}
        values = {str(name): draws.to_numpy() for name, draws in posterior.items()}
        prior_items = tuple(priors.items())
        generator = np.random.default_rng(seed)

        def run_query(query: Query, draw: Draw) -> Draw:
            arguments = query, self.model, prior_items, dataset, draw, generator.integers(2**63)
            with jax.enable_x64(True):
                return jax.device_get(compile_function(_evaluate_query, 3)(*arguments))

        for index in np.ndindex(posterior.sizes["chain"], posterior.sizes["draw"]):
            draw = {name: draws[index] for name, draws in values.items()}
            if rejects:
                draw = _fill_new_participants(
                    draw, lambda x: run_query(_get_participant_values, x), generator
                )
            yield run_query(query, draw)

    def _collect(self, query: Query, seed: int) -> xr.Dataset:
        dataset = self.model.build_dataset(self.displays)
        rows = self.trials.index.to_numpy()
        observed = np.flatnonzero(self.displays.trials.observed_mask)
        observed = observed[rows[observed].argsort()]
        arranged_shape = dataset.displays.trials.rt.shape
        flat_index = dataset.strategy.restore(np.arange(np.prod(arranged_shape)).reshape(arranged_shape))[
            observed
        ]
        shape = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        arrays: Draw = {}
        for index, result in zip(np.ndindex(shape), self.iterate_draws(query, dataset, seed), strict=True):
            for name, values in result.items():
                if name not in arrays:
                    arrays[name] = np.empty(
                        (*shape, len(observed)), bool if name == "correct" else np.float32
                    )
                arrays[name][index] = values.ravel()[flat_index]
        return label_trial_draws(arrays, self.posterior, rows[observed])


def thin_draws(posterior: xr.Dataset, draw_count: int) -> xr.Dataset:
    """Return evenly spaced draws, about `draw_count` in all."""
    step = max(posterior.sizes["chain"] * posterior.sizes["draw"] // draw_count, 1)
    return posterior.isel(draw=slice(None, None, step))


def label_trial_draws(arrays: Draw, posterior: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """Label arrays of shape (chains, draws, trials) with the draws of `posterior` and the table's `rows`."""
    coordinates = {"chain": posterior["chain"], "draw": posterior["draw"], "trial": rows}
    return xr.Dataset({name: (tuple(coordinates), values) for name, values in arrays.items()}, coordinates)


class DrawSource(HierarchicalSource):
    """Supplies the parameters of one posterior draw. A participant whose value is NaN is drawn with `key`."""

    def __init__(
        self, specs: ParameterSpecs, priors: Mapping[str, Prior], displays: Displays, draw: Draw, key: Array
    ) -> None:
        super().__init__(specs, priors, displays)
        self._draw = draw
        self._key = key

    def _sample_population(self, name: str, prior: PriorSpec, shift: Array | None) -> Array:
        return jnp.asarray(self._draw[name])

    def _sample_participants(
        self, name: str, mean: Array, spread: Array, offset: Array | None, shift: Array | None
    ) -> Array:
        fitted = self.specs.get_link(name).inv(self._draw[f"{name}_participant"])
        deviation = jax.random.normal(jax.random.fold_in(self._key, crc32(name.encode())), fitted.shape)
        return jnp.where(jnp.isnan(fitted), mean + spread * deviation, fitted)


def _evaluate_query(
    query: Query,
    model: TrialModel,
    prior_items: tuple[tuple[str, Prior], ...],
    dataset: Dataset,
    draw: Draw,
    seed: Array,
) -> dict[str, Array]:
    response_key, participant_key = jax.random.split(jax.random.key(seed))
    specs = model.get_parameter_specs(dataset.displays.structure)
    context = Context(dataset, DrawSource(specs, dict(prior_items), dataset.displays, draw, participant_key))
    return query(context, model(context), response_key)


def _compute_joint_density(context: Context, prediction: Prediction, _: Array) -> dict[str, Array]:
    return {"rt": prediction.map_responses(context, Response.compute_log_density)}


def _compute_rt_density(context: Context, prediction: Prediction, _: Array) -> dict[str, Array]:
    return {"rt": prediction.map_responses(context, lambda x: x.compute_log_densities()["rt"])}


def _sample_responses(context: Context, prediction: Prediction, key: Array) -> dict[str, Array]:
    def sample(response: Response, seeds: Array) -> dict[str, Array]:
        sampled = response.sample(jax.random.wrap_key_data(seeds))
        return sampled if response.mean_steps is None else sampled | {"expected_steps": response.mean_steps}

    # One key for each group of trials that the strategy passes to `sample`.
    seeds = jax.random.bits(key, (*context.trials.rt.shape[:-1], 2), jnp.uint32)
    return prediction.map_responses(context, sample, seeds)


def _get_participant_values(context: Context, _: Prediction, __: Array) -> dict[str, Array]:
    source = context.source
    values = {name: value for name, value in source.values.items() if name.endswith("_participant")}
    factors = source.log_factors.values()
    values["participant_log_factor"] = jnp.asarray(sum(factor for factor in factors if factor.ndim))
    values["population_log_factor"] = jnp.asarray(sum(factor for factor in factors if not factor.ndim))
    return values


def _fill_new_participants(
    draw: Draw, propose_fn: Callable[[Draw], Draw], generator: np.random.Generator
) -> Draw:
    """Sample the participants who have no values from a prior with log factors, by rejection."""
    names = [name for name in draw if name.endswith("_participant")]
    for _ in range(MAX_REJECTION_COUNT):
        if not names or not np.isnan(draw[names[0]]).any():
            break
        proposal = propose_fn(draw)
        log_factors = proposal["participant_log_factor"]
        is_accepted = np.isnan(draw[names[0]]) & (
            -generator.exponential(size=log_factors.shape) < log_factors
        )
        draw = draw | {name: np.where(is_accepted, proposal[name], draw[name]) for name in names}
    return draw
