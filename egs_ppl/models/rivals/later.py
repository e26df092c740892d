"""The LATER model with three memories (Allenmark, Gokce, Geyer, Zinchenko, Müller and Shi, 2021).

    1 / (RT - non_decision_time) ~ Normal(v / A, rate_sd / A)          in seconds
    v = rate (1 + feature memory) (1 + position memory)                A = threshold - S0

S0 is the log odds of the correct response, as remembered at the target's position. Positions lie on a ring.
Each memory is used if the table has its columns. They replace the location and response terms.
"""

from dataclasses import dataclass, field
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.parameter import NARROW, POSITIVE, PROBABILITY, WIDE, Parameter, Parameters
from egs_ppl.core.search import OutcomeProbabilities
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.encoding.locations import compute_occupancy
from egs_ppl.equations.learning.series import evaluate_leaky_sum, fit_leaky_series
from egs_ppl.equations.observation.history import HISTORY_PARAMETERS, TimeAdjustment, get_history_parameters
from egs_ppl.equations.observation.reciprocal_normal import ReciprocalNormal
from egs_ppl.equations.observation.response import Response
from egs_ppl.equations.observation.response_time import LAPSE
from egs_ppl.experiments.table import list_dimensions
from egs_ppl.models.context import Context
from egs_ppl.models.trial_model import Prediction, TrialModel
from egs_ppl.utils.errors import InputError

_STEP = ("", POSITIVE, 0.06, "LogNormal(-2.8, 1)", WIDE)
_MEMORY = ("", PROBABILITY, 0.6, "Beta(3, 2)", WIDE)
_PARAMETERS_BY_PART = {
    "decision": {
        "non_decision_time": Parameter("Ter", "ms", POSITIVE, 7, "LogNormal(3, 1.2)", WIDE),
        "threshold": Parameter("of the decision", "log odds", POSITIVE, 7, "LogNormal(2, 0.5)", NARROW),
        "rate": Parameter("mean rate of rise", "log odds/s", POSITIVE, 13, "LogNormal(2.6, 0.7)", NARROW),
        "rate_sd": Parameter(
            "its SD between trials", "log odds/s", POSITIVE, 2.3, "LogNormal(0.9, 0.7)", NARROW
        ),
    },
    "feature": {
        "feature_step": Parameter("delta_c: gain of the target's feature", *_STEP),
        "feature_memory": Parameter("m_c: share of that kept each trial", *_MEMORY),
    },
    "location": {
        "target_step": Parameter("delta_t: gain of the target's position", *_STEP),
        "distractor_step": Parameter("delta_d: loss of the distractors' positions", *_STEP),
        "position_memory": Parameter("m_p: share of those kept each trial", *_MEMORY),
    },
    "response": {
        "response_prior": Parameter(
            "b: counts of each response in the prior", "", POSITIVE, 2, "LogNormal(0.7, 0.7)", WIDE
        ),
        "response_memory": Parameter("m_r: share of the belief kept each trial", *_MEMORY),
        "response_reach": Parameter("d: share that spreads to the next position", *_MEMORY),
    },
}
_UNUSED_HISTORY_PARAMETERS = (*HISTORY_PARAMETERS["response"], "search_practice")

_PROBABILITY_NODES = np.sin((np.arange(32) + 0.5) * np.pi / 64) ** 2
"""Chebyshev nodes for P(first response)."""


@dataclass(frozen=True)
class LaterUpdating(TrialModel):
    name = "later-updating"
    description = (
        "a LATER model with memories of feature, position and response (Allenmark and colleagues, 2021)"
    )
    predicts_errors = False

    memories: tuple[str, ...] = ()
    dimension: str = field(default="", compare=False)
    """The dimension of the feature memory. Only `compute_inputs` uses it."""

    def configure(self, encoder: Encoder) -> Self:
        trials = encoder.trials
        history = encoder.structure.history
        if encoder.structure.has_errors:
            raise InputError(
                f"{self.name} predicts no errors, so it needs a target on every trial and errors=False."
            )
        dimensions = [name for name in list_dimensions(trials) if trials[f"target_{name}"].nunique() == 2]
        is_possible = {
            "feature": bool(dimensions),
            "location": "location" in history,
            "response": "response" in history and trials["response"].nunique() == 2,
        }
        memories = tuple(name for name in is_possible if is_possible[name])
        return type(self)(memories, min(dimensions, key=lambda name: name != "color", default=""))

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        parameters: dict[str, Parameter] = {}
        for part in ("decision", *self.memories):
            parameters |= _PARAMETERS_BY_PART[part]
        parameters["lapse"] = LAPSE
        history = get_history_parameters(structure)
        return parameters | {name: x for name, x in history.items() if name not in _UNUSED_HISTORY_PARAMETERS}

    def needs_whole_sessions(self, structure: ModelStructure) -> bool:
        return "response" in self.memories

    def compute_inputs(self, displays: Displays, trials: pd.DataFrame) -> dict[str, np.ndarray]:
        starts_session = np.asarray(displays.trials.starts_session)
        inputs = {}
        if "feature" in self.memories:
            sign = _encode_signs(trials[f"target_{self.dimension}"])[:, None]
            inputs["feature"] = fit_leaky_series(sign, sign, starts_session)
        distance = np.zeros((1, len(trials)))
        if "location" in self.memories:
            (distractors, target), locations = compute_occupancy(trials)
            inputs["target"] = fit_leaky_series(target.T, _balance_gains(target).T, starts_session)
            inputs["distractors"] = fit_leaky_series(target.T, _balance_gains(distractors).T, starts_session)
            distance = _compute_ring_distances(locations)[:, target.argmax(0)]
        if "response" in self.memories:
            inputs |= {"distance": distance, "response": _encode_signs(trials["response"])}
        return inputs

    def __call__(self, context: Context) -> Prediction:
        values = context.sample(self.get_parameters(context.structure))
        if "response" not in self.memories:
            return Prediction(self._build_response, values)
        return Prediction(
            self._build_response, values, (context.map_sessions(compute_starting_point, values),)
        )

    def _build_response(
        self, parameters: Parameters, trials: Trials, starting_point: Array | float = 0.0
    ) -> Response:
        def recall(name: str, memory: str) -> Array:
            return parameters[memory] * evaluate_leaky_sum(trials.inputs[name], 1 - parameters[memory])

        rate = parameters["rate"]
        if "feature" in self.memories:
            rate = rate * (1 + parameters["feature_step"] * recall("feature", "feature_memory"))
        if "location" in self.memories:
            gain = parameters["target_step"] * recall("target", "position_memory")
            loss = parameters["distractor_step"] * recall("distractors", "position_memory")
            rate = rate * (1 + gain - loss)
        rate = jnp.maximum(rate, 1e-3)
        median = 1000 * jnp.maximum(parameters["threshold"] - starting_point, 1e-3) / rate

        def build_times(adjustment: TimeAdjustment, _: Array) -> ReciprocalNormal:
            onset = adjustment.scale * parameters["non_decision_time"]
            return ReciprocalNormal(onset, adjustment.scale * median, parameters["rate_sd"] / rate)

        outcomes = OutcomeProbabilities(jnp.ones_like(trials.counts[:1]), None)
        return Response(outcomes, build_times, parameters, trials)


def compute_starting_point(parameters: Parameters, trials: Trials) -> Float[Array, " trials"]:
    """Return S0. Each position holds a density over the probability of the first response."""
    nodes = jnp.asarray(_PROBABILITY_NODES, trials.counts.dtype)[None]

    def step(density: Array, trial: tuple[Array, ...]) -> tuple[Array, Array]:
        distance, sign, starts_session, prior_count, memory, reach = trial
        prior = jax.nn.softmax((prior_count - 0.5) * jnp.log(nodes * (1 - nodes)))
        density = jnp.where(starts_session, prior, density)
        bias = sign * (nodes - 0.5)
        correct_probability = 0.5 + ((distance == 0)[:, None] * density * bias).sum()
        density = memory * density * (0.5 + reach ** distance[:, None] * bias) + (1 - memory) * prior
        return density / density.sum(1, keepdims=True), correct_probability

    distance = trials.inputs["distance"].T
    sign = trials.inputs["response"]
    by_trial = [jnp.broadcast_to(parameters[name], sign.shape) for name in _PARAMETERS_BY_PART["response"]]
    uniform = jnp.full((distance.shape[1], nodes.size), 1 / nodes.size, nodes.dtype)
    _, correct_probability = jax.lax.scan(step, uniform, (distance, sign, trials.starts_session, *by_trial))
    return jax.scipy.special.logit(correct_probability)


def _encode_signs(column: pd.Series) -> np.ndarray:
    """+1 for one value and -1 for the other. The model is symmetric in the two."""
    codes = pd.factorize(column)[0]
    return np.select([codes == 0, codes == 1], [1.0, -1.0])


def _balance_gains(occupancy: Float[np.ndarray, "locations trials"]) -> Float[np.ndarray, "locations trials"]:
    """The occupied locations share a gain of 1, and the others a loss of 1."""
    occupied_count = occupancy.sum(0)
    free_count = (1 - occupancy).sum(0)
    gains = occupancy / np.maximum(occupied_count, 1e-9) - (1 - occupancy) / np.maximum(free_count, 1e-9)
    return np.where((occupied_count > 0) & (free_count > 0), gains, 0)


def _compute_ring_distances(locations: pd.Index) -> np.ndarray:
    """Locations follow one another in the order of their numbers, or else of their names."""
    index = np.lexsort([np.array(locations, str), pd.to_numeric(locations, errors="coerce")]).argsort()
    distance = np.abs(index[:, None] - index)
    return np.minimum(distance, len(locations) - distance)
