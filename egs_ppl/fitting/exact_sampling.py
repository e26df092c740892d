"""The surrogate density for fitting the exact learner.

A gradient through enough mixture components for the tolerance would cost a hundred times as much as the
decaying learner's. Trajectories therefore follow a small surrogate filter, and the acceptance test uses the
full filter (`egs_ppl.mcmc.surrogate`).
"""

from dataclasses import replace
from functools import partial
from typing import cast

import jax
import numpy as np
import xarray as xr
from jaxtyping import Array

from egs_ppl.core.prior_spec import get_median
from egs_ppl.equations.learning.surrogate import SurrogateFilter
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.evaluation import DrawSource
from egs_ppl.fitting.posterior import Posterior
from egs_ppl.mcmc.target import Numeric, Position, Target
from egs_ppl.models.component_selection import MIN_COMPONENTS, select_component_count
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.observer import Observer

_INITIAL_SLOT_COUNT = 12
_MIN_ACCEPTANCE_RATE = 0.55
_ANCHOR_FACTOR = 0.9
"""Times the smallest lambda drawn. A surrogate for long runs also fits short ones, but not the reverse."""

type LearnerValues = dict[str, np.ndarray]
"""As a posterior names them. Any first axis is the draws of all chains."""


class ExactLearnerSurrogate:
    """Implements `egs_ppl.mcmc.surrogate.Surrogate` for a posterior whose observer has an exact learner."""

    def __init__(self, posterior: Posterior, data: Dataset, tolerance: float) -> None:
        self._posterior = posterior
        self._exact_data = data
        self._tolerance = tolerance
        self._slot_count = _INITIAL_SLOT_COUNT
        self._component_count = MIN_COMPONENTS
        # The surrogate filter's own shape sets its slots, so one compilation serves any component count.
        self.target = _build_target(posterior, _INITIAL_SLOT_COUNT)
        self.fit_to_draws({})

    @property
    def observer(self) -> Observer:
        """The observer with enough components for the tolerance."""
        return _build_observer(self._posterior, self._component_count)

    def get_settings(self, sample_stats: xr.Dataset) -> dict[str, float]:
        """Return the entries of `Fit.settings`."""
        return {
            "tolerance": self._tolerance,
            "sketch_slots": self._slot_count,
            "sketch_acceptance": float(sample_stats["acceptance_rate"].mean()),
        }

    def compute_log_correction(self, position: Position) -> Array:
        exact_target = _build_target(self._posterior, self._component_count)
        compute_ratio = compile_function(_compute_log_ratio, 2)
        return compute_ratio(exact_target, self.target, position, self._exact_data, self.data)

    def fit_to_draws(self, values: dict[str, Numeric]) -> None:
        self._store_draws(values)
        self._rebuild_data()

    def refine_surrogate(self, acceptance_rate: float) -> bool:
        if acceptance_rate >= _MIN_ACCEPTANCE_RATE or self._slot_count >= self._component_count:
            return False
        self._slot_count *= 2
        self._rebuild_data()
        return True

    def refine_exact_density(self, values: dict[str, Numeric] | None) -> bool:
        """Check each participant at their last draw, and at those with the smallest lambda and strength."""
        if values is not None:
            self._store_draws(values)
        previous_count = self._component_count
        max_session_length = len(self._exact_data.displays.trials.rt)
        for name in (None, "change_probability", "prior_strength"):
            compute_rates = partial(self._compute_exact_rates, _select_draw(self._draws, name))
            self._component_count, _ = select_component_count(
                compute_rates, self._tolerance, max_session_length, self._component_count
            )
        return self._component_count > previous_count

    def _store_draws(self, values: dict[str, Numeric]) -> None:
        draws = {name: np.concatenate(np.asarray(chains)) for name, chains in values.items()}
        self._draws = draws or _get_prior_medians(self._posterior)

    def _compute_exact_rates(self, draw: LearnerValues, component_count: int) -> tuple[Array, None]:
        target = _build_target(self._posterior, component_count)
        return compile_function(_compute_rates)(target, self._exact_data, draw), None

    def _rebuild_data(self) -> None:
        anchor = {name: np.median(values, axis=0) for name, values in self._draws.items()}
        for name in anchor.keys() & {"change_probability", "change_probability_participant"}:
            anchor[name] = _ANCHOR_FACTOR * self._draws[name].min(0)
        target = _build_target(self._posterior, self._slot_count)
        surrogate = compile_function(_build_surrogate_filter)(target, self._exact_data, anchor)
        displays = self._exact_data.displays
        trials = replace(displays.trials, surrogate=surrogate)
        self.data = self._exact_data._replace(displays=replace(displays, trials=trials))


def _compute_log_ratio(
    exact: Target, surrogate: Target, position: Position, exact_data: Dataset, surrogate_data: Dataset
) -> Array:
    return (
        exact.evaluate(position, exact_data).log_density
        - surrogate.evaluate(position, surrogate_data).log_density
    )


def _build_observer(posterior: Posterior, component_count: int) -> Observer:
    return replace(cast(Observer, posterior.model), components=component_count)


def _build_target(posterior: Posterior, component_count: int) -> Posterior:
    return replace(posterior, model=_build_observer(posterior, component_count))


def _build_surrogate_filter(posterior: Posterior, dataset: Dataset, draw: LearnerValues) -> SurrogateFilter:
    observer, context, values = _prepare_learner(posterior, dataset, draw)
    return observer.learning.build_surrogate(context, values, observer.perception(context))


def _compute_rates(posterior: Posterior, dataset: Dataset, draw: LearnerValues) -> Array:
    observer, context, values = _prepare_learner(posterior, dataset, draw)
    return observer.learning.map_rates(
        context, lambda *arguments: arguments[-1], values, observer.perception(context)
    )


def _prepare_learner(
    posterior: Posterior, dataset: Dataset, draw: LearnerValues
) -> tuple[Observer, Context, dict[str, Array]]:
    observer = cast(Observer, posterior.model)
    coordinates = posterior.coordinates
    source = DrawSource(coordinates.specs, coordinates.priors, dataset.displays, draw, jax.random.key(0))
    context = Context(dataset, source)
    return observer, context, context.sample(observer.get_learner().parameters)


def _get_prior_medians(posterior: Posterior) -> LearnerValues:
    """One draw, in which every participant has the population's value."""
    coordinates = posterior.coordinates
    draws = {name: np.full(1, get_median(prior)) for name, prior in coordinates.population_priors.items()}
    for name in coordinates.participant_names:
        draws[f"{name}_participant"] = np.full(
            (1, posterior.participant_count), get_median(coordinates.priors[name])
        )
    return draws


def _select_draw(draws: LearnerValues, name: str | None) -> LearnerValues:
    """Return for each participant the draw with the smallest value of `name`, or else the last draw."""
    population_index = draws[name].argmin() if name in draws else -1
    by_participant = draws.get(f"{name}_participant")
    index = population_index if by_participant is None else by_participant.argmin(0)
    return {
        key: x[population_index] if x.ndim == 1 else x[index, np.arange(x.shape[1])]
        for key, x in draws.items()
    }
