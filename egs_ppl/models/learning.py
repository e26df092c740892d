"""Run a learner over the trials, with the fastest operation that its type allows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax.core import Tracer
from jaxtyping import Array, PyTree

from egs_ppl.core.displays import Trials
from egs_ppl.core.parameter import Parameters, Values
from egs_ppl.core.prior_counts import compute_prior_counts
from egs_ppl.equations.learning.base import Learner, LinearLearner, Rates, TrialStatistics
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.equations.learning.surrogate import SurrogateFilter, advance_surrogate, build_surrogate
from egs_ppl.models.component_selection import TOLERANCE, filter_within_tolerance
from egs_ppl.models.context import Context
from egs_ppl.models.percept import Percept

type OutputFunction = Callable[[Parameters, Trials, Percept, Rates], PyTree]


@dataclass(frozen=True)
class Learning:
    """A learner with the settings of its observer."""

    learner: Learner
    evidence_per_item: float
    selects_components: bool
    """Whether an exact learner uses as many components as the tolerance needs, where that can be checked."""

    def map_rates(
        self, context: Context, output_fn: OutputFunction, values: Values, percept: Percept
    ) -> PyTree:
        """Apply `output_fn(parameters, trials, percept, rates)` to the rates before each trial."""
        if isinstance(self.learner, LinearLearner):
            return self._solve_recurrence(context, self.learner, output_fn, values, percept)
        if context.trials.surrogate is None:
            rates = context.map_sessions(self._compute_session_rates, values, percept)
        else:
            rates = self._run_surrogate(context, values, percept)
        return context.map_trials(output_fn, values, percept, rates)

    def build_surrogate(self, context: Context, anchor: Values, percept: Percept) -> SurrogateFilter:
        """Record the exact learner's counts and merges at the parameter values `anchor`."""

        def build(parameters: Parameters, trials: Trials, percept: Percept) -> SurrogateFilter:
            assert isinstance(self.learner, Exact)
            return build_surrogate(self.learner, *self._get_inputs(parameters, trials, percept))

        return context.map_sessions(build, anchor, percept)

    def _solve_recurrence(
        self,
        context: Context,
        learner: LinearLearner,
        output_fn: OutputFunction,
        values: Values,
        percept: Percept,
    ) -> PyTree:
        def compute_coefficients(
            parameters: Parameters, trials: Trials, percept: Percept
        ) -> tuple[Array, Array]:
            return learner.compute_coefficients(*self._get_inputs(parameters, trials, percept))

        def compute_output(parameters: Parameters, trials: Trials, percept: Percept, state: Array) -> PyTree:
            return output_fn(parameters, trials, percept, learner.rates(state, _add_prior_counts(parameters)))

        return context.solve_linear_recurrence(compute_coefficients, compute_output, values, percept)

    def _run_surrogate(self, context: Context, values: Values, percept: Percept) -> Rates:
        def step(
            parameters: Parameters, trials: Trials, percept: Percept, weights: Array
        ) -> tuple[Array, Rates]:
            assert isinstance(self.learner, Exact)
            inputs = self._get_inputs(parameters, trials, percept)
            return advance_surrogate(self.learner, weights, trials.surrogate, *inputs)

        counts = context.trials.surrogate.spike_counts
        # Uniform, because these weights remain in force in padding that starts no session.
        weights = jnp.full(counts.shape[-3:-1], 1 / counts.shape[-2], counts.dtype)
        return context.scan_sessions(step, weights, values, percept)

    def _compute_session_rates(self, parameters: Parameters, trials: Trials, percept: Percept) -> Rates:
        statistics, parameters = self._get_inputs(parameters, trials, percept)
        if not isinstance(self.learner, Exact):
            return self.learner.compute_rates(statistics, parameters)
        parameters = {name: parameters[name] for name in ("change_probability", "phi", "theta")}
        if self.selects_components:
            return _compute_exact_rates(self.learner, statistics, parameters)
        return self.learner.compute_rates(statistics, parameters)

    def _get_inputs(
        self, parameters: Parameters, trials: Trials, percept: Percept
    ) -> tuple[TrialStatistics, Parameters]:
        return percept.get_statistics(trials, self.evidence_per_item), _add_prior_counts(parameters)


def _add_prior_counts(parameters: Parameters) -> Parameters:
    return {**parameters, **compute_prior_counts(parameters)}


def _compute_exact_rates(learner: Exact, statistics: TrialStatistics, parameters: Parameters) -> Rates:
    if not any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves((statistics, parameters))):
        _, result = filter_within_tolerance(TOLERANCE, learner, statistics, parameters)
        return jnp.moveaxis(result.rates, 0, -1)
    if len(statistics.starts_session) > learner.components:
        warnings.warn(
            f"Under jit, grad or vmap the exact learner keeps {learner.components} components, and cannot "
            "check its error. Set Observer(components=...); egs.learn(...).components says how many suffice.",
            stacklevel=2,
        )
    return learner.compute_rates(statistics, parameters)
