"""The output of the front end on each trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays, Stimuli, Trials
from egs_ppl.core.parameter import Parameter, Values
from egs_ppl.core.priors import list_formula_parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.frontend.contrast import Activity, compute_activity
from egs_ppl.equations.frontend.tuning import compute_responses, get_tuning_parameters, list_channels
from egs_ppl.equations.learning.base import TrialStatistics, compute_statistics
from egs_ppl.execution.cpu_kernels import mark_array_code
from egs_ppl.models.context import Context
from egs_ppl.utils.errors import InputError

FRONT_ENDS = {"fixed": False, "fitted": True}
"""Whether each has fitted tuning."""


class Percept(NamedTuple):
    """The last axis is the displays or, once indexed, the trials. Only the race has the last two fields."""

    activity: Activity
    activity_sums: Float[Array, "2 channels trials"]
    item_counts: Float[Array, "2 trials"]
    contrast: dict[str, Float[Array, "kinds #variants trials"]] | None = None
    cardinality: Float[Array, "kinds #variants trials"] | None = None

    def get_statistics(self, trials: Trials, evidence_per_item: float) -> TrialStatistics:
        """Return what a learner would receive if every item fired at its expected activity."""
        sums = evidence_per_item * self.activity_sums
        return TrialStatistics(sums, evidence_per_item * self.item_counts, trials.starts_session)


def compute_percept(stimuli: Stimuli, _: Values | None = None) -> Percept:
    """Enhance the channels' responses by the contrast in random layouts, for each distinct display."""
    activity = compute_activity(stimuli.responses, stimuli.counts, stimuli.share_moments)
    return Percept(activity, *compute_statistics(activity.mean.mean(1), stimuli.counts))


@dataclass(frozen=True)
class FrontEnd:
    """The channels, fixed or fitted, and the function that converts their responses to a percept."""

    is_fitted: bool = False
    percept_fn: Callable[[Stimuli, Values], Percept] = compute_percept

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        if not self.is_fitted or not structure.is_guided:
            return {}
        parameters = get_tuning_parameters(structure.get_design())
        for name in parameters.keys() & list_formula_parameters(structure):
            raise InputError(f"{name} is a property of the stimuli, so it cannot have a formula.")
        return parameters

    def list_channels(self, stimuli: Stimuli) -> tuple[str, ...]:
        """Return the name of each channel, as "dimension: name"."""
        if not self.is_fitted:
            return stimuli.channels
        assert stimuli.features is not None
        return list_channels(stimuli.features)

    def tune_channels(self, stimuli: Stimuli, values: Values) -> Stimuli:
        """Return the stimuli with this front end's channels, at the parameter values given."""
        if not self.is_fitted:
            return stimuli
        assert stimuli.features is not None
        responses: Any = compute_responses(stimuli.features, values) * (stimuli.counts > 0)[:, None, None]
        return replace(stimuli, channels=self.list_channels(stimuli), responses=responses)

    def precompute(self, displays: Displays) -> Percept | None:
        """Return the percept of each trial as host arrays, or None if it depends on parameters."""
        if self.get_parameters(displays.structure):
            return None
        assert displays.stimuli is not None
        is_numpy = self == FrontEnd()  # This case needs no compilation.
        by_display = (self._compute if is_numpy else jax.jit(self._compute))(displays.stimuli, {})
        return jax.tree.map(
            lambda x: np.take(np.asarray(x), displays.trials.display_index, axis=-1), by_display
        )

    def __call__(self, context: Context) -> Percept:
        """Sample any parameters, run the front end once for each distinct display, and index it by trial."""
        displays, strategy = context.dataset
        if context.trials.inputs is not None:
            return context.trials.inputs
        values = context.sample(self.get_parameters(context.structure))
        for name in (name for name, value in values.items() if value.ndim):
            raise InputError(f"{name} is a property of the stimuli, so {name}_spread must be 0.")
        by_display = mark_array_code(self._compute)(displays.stimuli, values)
        return jax.tree.map(lambda table: strategy.look_up(table, context.trials.display_index), by_display)

    def _compute(self, stimuli: Stimuli, values: Values) -> Percept:
        return self.percept_fn(self.tune_channels(stimuli, values), values)
