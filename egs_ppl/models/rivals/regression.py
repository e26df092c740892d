"""Regressions of RT on set size and on the similarity of earlier trials. They make no claim about search.

They have the observer's residual, lapses, answers and other history. As in the observer, the spread of RT
may grow with set size and with priming.
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.parameter import PROBABILITY, REAL, SHARED, WIDE, Parameter, Parameters
from egs_ppl.core.search import OutcomeProbabilities
from egs_ppl.core.special import normal_cdf
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.encoding.similarity import Pair, compute_similarity_factors, find_varying_pairs
from egs_ppl.equations.attention.stopping import STOPPING_PARAMETERS, compute_miss_quantile
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS, compute_location_log_odds
from egs_ppl.equations.learning.series import compute_leaky_trace, evaluate_leaky_sum, fit_leaky_series
from egs_ppl.equations.observation.ex_gaussian import ExGaussian
from egs_ppl.equations.observation.history import TimeAdjustment
from egs_ppl.equations.observation.response import Response, get_response_parameters
from egs_ppl.models.context import Context
from egs_ppl.models.trial_model import Prediction, TrialModel

_TIME = ("ms", REAL, 0, "Normal(0, 100)", "LogNormal(3, 0.8)")
_LOG_SD = ("log units", REAL, 0, "Normal(0, 0.5)")
_SET_SIZE_PARAMETERS = {
    "slope": Parameter("time for each further item", "ms", REAL, 0, "Normal(0, 40)", "LogNormal(1.2, 1)"),
    "curvature": Parameter("effect of log set size, beyond the slope", *_TIME),
    "alone_cost": Parameter("effect of a lone item, beyond those", *_TIME),
    "growth": Parameter("rise in the residual's log SD with log set size", *_LOG_SD, "LogNormal(-2.2, 0.7)"),
}
_ABSENT_SCATTER = Parameter('added to its log SD by "absent"', *_LOG_SD, "LogNormal(-1.7, 0.7)")
_PRIMING = Parameter("time saved by this similarity", "ms", REAL, 0, "Normal(0, 50)", "LogNormal(2.5, 0.7)")
_PRIMING_DECAY = Parameter(
    "share of priming lost with each further trial", "", PROBABILITY, 0.5, "Beta(3, 3)", WIDE
)
_PRIMING_GROWTH = Parameter("fall in the residual's log SD for each 100 ms saved", *_LOG_SD, SHARED)
_LOCATION_BENEFIT = Parameter(
    "time saved for each unit of a location's log odds", "ms", REAL, 0, "Normal(0, 50)", "LogNormal(2.3, 0.7)"
)


class _Centring(NamedTuple):
    """Statistics of the fitted trials, with which new trials are encoded too."""

    orthogonalization: Float[np.ndarray, "4 4"]
    """Makes each set-size regressor the residual of its regression on the earlier ones."""
    mean_log_size: float
    mean_similarities: dict[Pair, float]


@dataclass(frozen=True)
class NoHistory(TrialModel):
    name = "no-history"
    description = "a regression on set size, with no feature history"
    memory: ClassVar[str] = ""

    size_terms: tuple[str, ...] = ()
    pairs: tuple[Pair, ...] = ()
    centring: _Centring | None = field(default=None, compare=False, repr=False)
    """Only `compute_inputs` uses it, so experiments of one design share a compilation."""

    def configure(self, encoder: Encoder) -> Self:
        basis = _build_size_basis(encoder.trials)
        set_sizes = encoder.trials["set_size"].unique()
        term_count = min(len(set_sizes) - 1, 3 if 1 in set_sizes else 2)
        orthogonalization = np.eye(4)
        for column in range(2, 1 + term_count):
            orthogonalization[:column, column] = -np.linalg.lstsq(basis[:, :column], basis[:, column])[0]
        pairs = find_varying_pairs(encoder.trials) if self.memory else {}
        centring = _Centring(orthogonalization, basis[:, 2].mean(), pairs)
        return type(self)(("slope", "curvature", "alone_cost")[:term_count], tuple(pairs), centring)

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        parameters = dict.fromkeys(map(_get_priming_name, self.pairs), _PRIMING)
        if self.pairs and self.memory == "leaky":
            parameters["priming_change_probability"] = _PRIMING_DECAY
        if "location" in structure.history:
            parameters["location_change_probability"] = LOCATION_PARAMETERS["location_change_probability"]
            parameters["location_benefit"] = _LOCATION_BENEFIT
        if parameters:
            parameters["priming_growth"] = _PRIMING_GROWTH
        size_names = (*self.size_terms, "growth") if self.size_terms else ()
        parameters |= {name: _SET_SIZE_PARAMETERS[name] for name in size_names}
        if structure.is_detection:
            for name in size_names:
                meaning = f'added to {name} by "absent"'
                parameters[f"absent_{name}"] = _SET_SIZE_PARAMETERS[name]._replace(meaning=meaning)
            parameters |= {"absent_scatter": _ABSENT_SCATTER} | STOPPING_PARAMETERS
        omitted: tuple[str, ...] = ("mu1", "inspection_sd", "speed_sd")
        if not self.size_terms:
            omitted += ("search_practice",)
        return parameters | get_response_parameters(structure, omitted)

    def compute_inputs(self, displays: Displays, trials: pd.DataFrame) -> dict[str, np.ndarray]:
        assert self.centring is not None
        basis = _build_size_basis(trials)
        starts_session = np.asarray(displays.trials.starts_session)
        inputs = dict(zip(self.size_terms, (basis @ self.centring.orthogonalization).T[1:], strict=False))
        inputs["log_size"] = basis[:, 2] - self.centring.mean_log_size
        for pair in self.pairs:
            current, earlier = compute_similarity_factors(trials, pair, self.centring.mean_similarities[pair])
            if self.memory == "leaky":
                inputs[_get_priming_name(pair)] = fit_leaky_series(current, earlier, starts_session)
            else:
                inputs[_get_priming_name(pair)] = (
                    current * compute_leaky_trace(earlier, starts_session, 1)
                ).sum(1)
        return inputs

    def __call__(self, context: Context) -> Prediction:
        return Prediction(self._build_response, context.sample(self.get_parameters(context.structure)))

    def _build_response(self, parameters: Parameters, trials: Trials) -> Response:
        saving = self._compute_saving(parameters, trials)

        def build_times(adjustment: TimeAdjustment, is_yes: Array) -> ExGaussian:
            def get_coefficient(name: str) -> Array:
                return parameters.get(name, 0.0) + jnp.where(is_yes, 0, parameters.get(f"absent_{name}", 0.0))

            log_sd_factor = get_coefficient("scatter") + get_coefficient("growth") * trials.inputs["log_size"]
            log_sd_factor -= parameters.get("priming_growth", 0.0) * saving / 100
            sd_factor = adjustment.scale * jnp.exp(log_sd_factor)
            # Practice scales the set-size terms as it scales the observer's search.
            search_time = sum(get_coefficient(name) * trials.inputs[name] for name in self.size_terms)
            unscaled_mean = (
                parameters["mu0"] - saving + adjustment.offset + adjustment.search_scale * search_time
            )
            tail = sd_factor * parameters["residual_tail"]
            return ExGaussian(
                adjustment.scale * unscaled_mean - tail, sd_factor * parameters["residual_sd"], tail
            )

        return Response(_compute_detection(parameters, trials), build_times, parameters, trials)

    def _compute_saving(self, parameters: Parameters, trials: Trials) -> Float[Array, " trials"]:
        """The time saved by priming of features and of the location, in ms."""
        saving = jnp.zeros_like(trials.set_size)
        for name in map(_get_priming_name, self.pairs):
            similarity = trials.inputs[name]
            if self.memory == "leaky":
                similarity = evaluate_leaky_sum(similarity, parameters["priming_change_probability"])
            saving += parameters[name] * similarity
        log_odds = compute_location_log_odds(trials.history, parameters)
        if log_odds is not None:
            saving += parameters["location_benefit"] * log_odds
        return saving


@dataclass(frozen=True)
class OneBack(NoHistory):
    name = "one-back"
    description = (
        "a regression on set size and on the similarity of this trial's items to the previous trial's"
    )
    memory = "last"


@dataclass(frozen=True)
class LeakyRegression(NoHistory):
    name = "leaky-regression"
    description = "a regression on set size and on an exponentially weighted history of similarity"
    memory = "leaky"


def _compute_detection(parameters: Parameters, trials: Trials) -> OutcomeProbabilities:
    """probit P(miss) = probit(miss_rate) + miss_slope (log set size - its mean)"""
    if not trials.structure.is_detection:
        return OutcomeProbabilities(jnp.ones_like(trials.counts[:1]), None)
    miss_quantile = (
        compute_miss_quantile(parameters["miss_rate"]) + parameters["miss_slope"] * trials.inputs["log_size"]
    )
    found = trials.counts[:1] * normal_cdf(-miss_quantile)
    return OutcomeProbabilities(found, 1 - found)


def _build_size_basis(trials: pd.DataFrame) -> Float[np.ndarray, "trials 4"]:
    set_size = np.maximum(trials["set_size"].to_numpy(float), 1)
    return np.column_stack([np.ones_like(set_size), set_size - 1, np.log(set_size), set_size == 1])


def _get_priming_name(pair: Pair) -> str:
    """A name in a saved fit cannot contain a slash."""
    return f"priming({str(pair).replace('/', '_')})"
