"""Guided Search 2: it is told the target, and carries no feature from one trial to the next.

    priority = top_down_gain sum_i gain_i r_i + bottom_up_gain sum_i r_i contrast_i + Normal(0, 1)

From there on it is the observer: the rank rule, the threshold, and the prior over locations.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.parameter import NARROW, POSITIVE, Parameter, Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.equations.attention.rank import RankRule
from egs_ppl.equations.attention.saliency import Moments, get_unguided_moments
from egs_ppl.equations.attention.top_down_gains import compute_top_down_gains
from egs_ppl.equations.frontend.contrast import enhance_contrast
from egs_ppl.equations.observation.response import get_response_parameters
from egs_ppl.experiments.table import list_dimensions
from egs_ppl.models.context import Context
from egs_ppl.models.percept import compute_percept
from egs_ppl.models.threshold_search import get_search_parameters, predict_search
from egs_ppl.models.trial_model import Prediction, TrialModel

_GAINS = {
    "top_down_gain": Parameter(
        "weight of the target's channels", "noise SDs", POSITIVE, 1, "LogNormal(0, 1)", NARROW
    ),
    "bottom_up_gain": Parameter(
        "weight of local contrast", "noise SDs", POSITIVE, 3, "LogNormal(0, 1)", NARROW
    ),
}


@dataclass(frozen=True)
class GuidedSearch(TrialModel):
    name = "guided-search"
    description = "Guided Search 2 (Wolfe, 1994), whose gains are set by rule and never learned"

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        gains = _GAINS if structure.is_guided else {}
        return gains | get_search_parameters(structure) | get_response_parameters(structure)

    def compute_inputs(self, displays: Displays, trials: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the two sums for each kind of item. The gains are set on target-absent trials too."""
        columns = [f"target_{name}" for name in list_dimensions(trials)]
        participants = trials["participant"]
        targets = trials[columns].groupby(participants).ffill().groupby(participants).bfill()
        instructed, display_index = find_distinct_stimuli(trials.assign(target_present=True, **targets))
        top_down = (compute_top_down_gains(instructed) * instructed.responses.mean(1)).sum(1)

        stimuli = displays.stimuli
        assert stimuli is not None
        enhancement = compute_percept(stimuli).activity.mean - enhance_contrast(stimuli.responses, 0.0)
        unit_enhancement = enhance_contrast(np.ones(1), 1.0) - enhance_contrast(np.ones(1), 0.0)
        bottom_up = (enhancement / unit_enhancement).mean(1).sum(1)
        return {
            "top_down": top_down[:, display_index],
            "bottom_up": bottom_up[:, displays.trials.display_index],
        }

    def __call__(self, context: Context) -> Prediction:
        values = context.sample(_GAINS if context.structure.is_guided else ())
        activation = context.map_trials(_compute_activation, values)
        return predict_search(context, RankRule(), activation, list(get_search_parameters(context.structure)))


def _compute_activation(parameters: Parameters, trials: Trials) -> Moments:
    if not trials.structure.is_guided:
        return get_unguided_moments(trials.counts)
    mean = parameters["top_down_gain"] * trials.inputs["top_down"]
    mean += parameters["bottom_up_gain"] * trials.inputs["bottom_up"]
    return Moments(mean, jnp.ones_like(mean))
