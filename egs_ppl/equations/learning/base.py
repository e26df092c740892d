"""The interface of a learner: start from the prior, report the rates, and update on one trial."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from egs_ppl.core.displays import Numeric
from egs_ppl.core.parameter import POSITIVE, PROBABILITY, SHARED, WIDE, Parameter, Parameters

type Rates = Float[Array, "2 channels *trials"]
"""The mean of each rho. Class 0 is the distractors and class 1 the target."""


class TrialStatistics(NamedTuple):
    """A trial's sufficient statistics. Class 0 is the distractors and class 1 the target."""

    activity_sums: Float[Array, "2 channels *trials"]
    item_counts: Float[Array, "2 *trials"]
    starts_session: Bool[Array, "*trials"]


@dataclass(frozen=True)
class Learner(ABC):
    """The base class of learners. Dataclass fields are settings; what can be fitted is in `parameters`."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "change_probability": Parameter(
            "lambda: the chance of a change between two trials", "", PROBABILITY, 0.3, "Beta(2, 3)", WIDE
        ),
        "prior_strength": Parameter("phi + theta", "items", POSITIVE, 35, "LogNormal(3.5, 1)", WIDE),
        # Priming depends on b (1 - b^2), which is two-to-one in b, so the prior keeps b below its maximum
        # at 1 / sqrt(3). A whole study hardly constrains b, so participants share it.
        "prior_bias": Parameter(
            "(phi - theta) / (phi + theta)",
            "",
            PROBABILITY,
            15 / 35,
            "TruncatedNormal(0.5, 0.19, 0, 0.577)",
            SHARED,
        ),
    }
    """The methods receive these by name, and also `phi` and `theta`."""

    registration_id: str = field(default="", kw_only=True, repr=False)
    """Set by `add_learner`, so that no registration reuses the compiled code of an earlier one."""

    @abstractmethod
    def start(self, trial: TrialStatistics, parameters: Parameters) -> PyTree:
        """Return the state before any trial. `trial` gives only the shapes."""

    @abstractmethod
    def rates(self, state: PyTree, parameters: Parameters) -> Rates:
        """Return the mean of each rho, with the shape (2, channels)."""

    @abstractmethod
    def update(self, state: PyTree, trial: TrialStatistics, parameters: Parameters) -> PyTree:
        """Condition on a trial, then allow for a change before the next."""

    def reset_at_session_start(self, state: PyTree, trial: TrialStatistics, parameters: Parameters) -> PyTree:
        """Return the state in which a trial begins: the initial one if it starts a session."""
        initial_state = self.start(trial, parameters)
        return jax.tree.map(lambda new, old: jnp.where(trial.starts_session, new, old), initial_state, state)

    def compute_rates(self, trials: TrialStatistics, parameters: Parameters) -> Rates:
        """Return the rates before each trial, with the shape (2, channels, trials)."""
        # Outside the scan, so that only the recurrence runs one trial at a time.
        states = self.compute_states(trials, parameters)
        return jax.vmap(self.rates, out_axes=-1)(states, _move_trials_first(trials, parameters)[1])

    def compute_states(self, trials: TrialStatistics, parameters: Parameters) -> PyTree:
        """Return the state before each trial, stacked along a new first axis."""

        def step(state: PyTree, trial: TrialStatistics, parameters: Parameters) -> tuple[PyTree, PyTree]:
            return self.update(state, trial, parameters), state

        return self.scan_trials(step, trials, parameters)

    def scan_trials(
        self,
        step_fn: Callable[[PyTree, TrialStatistics, Parameters], tuple[PyTree, PyTree]],
        trials: TrialStatistics,
        parameters: Parameters,
    ) -> PyTree:
        """Stack the outputs of `step_fn(state, trial, parameters) -> (state, output)` over the trials."""

        def step(state: PyTree, inputs: tuple[TrialStatistics, Parameters]) -> tuple[PyTree, PyTree]:
            return step_fn(self.reset_at_session_start(state, *inputs), *inputs)

        sequence = _move_trials_first(trials, parameters)
        first_inputs = jax.tree.map(lambda values: values[0], sequence)
        return jax.lax.scan(step, self.start(*first_inputs), sequence)[1]


@dataclass(frozen=True)
class LinearLearner(Learner):
    """A learner whose state is one array: state[t + 1] = decay[t] * state[t] + increment[t], from 0.

    It is much faster to fit, because all trials are computed in parallel. Its methods must therefore also
    accept a last axis of trials.
    """

    @abstractmethod
    def compute_coefficients(self, trial: TrialStatistics, parameters: Parameters) -> tuple[Array, Array]:
        """Return `(decay, increment)`. `decay` must broadcast to the shape of `increment`."""

    def start(self, trial: TrialStatistics, parameters: Parameters) -> Array:
        return jnp.zeros_like(self.compute_coefficients(trial, parameters)[1])

    def update(self, state: Array, trial: TrialStatistics, parameters: Parameters) -> Array:
        decay, increment = self.compute_coefficients(trial, parameters)
        return decay * state + increment


def compute_statistics(
    activity: Float[Numeric, "kinds channels *trials"], counts: Float[Numeric, "kinds *trials"]
) -> tuple[Float[Array, "2 channels *trials"], Float[Array, "2 *trials"]]:
    """Return the sums and counts of `TrialStatistics`, if kind k counts as `counts[k]` items."""
    numpy = activity.__array_namespace__()
    sums = counts[:, None] * activity
    return numpy.stack([sums[1:].sum(0), sums[0]]), numpy.stack([counts[1:].sum(0), counts[0]])


def get_prior_alpha(parameters: Parameters, batch_shape: tuple[int, ...] = ()) -> Float[Array, "2 1 *batch"]:
    """Return alpha0 of each class: theta for the distractors and phi for the target. beta0 is its reverse."""
    counts = [jnp.broadcast_to(parameters[name], batch_shape) for name in ("theta", "phi")]
    return jnp.stack(counts)[:, None]


def _move_trials_first(trials: TrialStatistics, parameters: Parameters) -> tuple[TrialStatistics, Parameters]:
    trial_count = len(trials.starts_session)
    by_trial = {name: jnp.broadcast_to(value, trial_count) for name, value in parameters.items()}
    return jax.tree.map(lambda values: jnp.moveaxis(values, -1, 0), trials), by_trial
