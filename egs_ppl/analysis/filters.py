"""Measure the differences between the decaying and the exact learner in beliefs, predictions and RTs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float
from scipy.optimize import minimize_scalar
from scipy.special import betaln

from egs_ppl.analysis.filter_sequences import TrialSequence, encode_sequence, simulate_sequence
from egs_ppl.core.displays import ByKind
from egs_ppl.core.parameter import Parameters
from egs_ppl.core.priors import validate_values
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.rank import compute_expected_rank
from egs_ppl.equations.attention.saliency import (
    SPIKE_WINDOW,
    Moments,
    compute_gaussian_gains,
    compute_saliency_moments,
)
from egs_ppl.equations.frontend.contrast import Activity
from egs_ppl.equations.learning.base import TrialStatistics
from egs_ppl.equations.learning.beliefs import ByTrial, ExactBeliefs
from egs_ppl.equations.learning.decaying import Decaying
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.execution.compilation import compile_function
from egs_ppl.experiments.reading import Source, read_trials
from egs_ppl.models.component_selection import TOLERANCE, filter_within_tolerance, validate_tolerance
from egs_ppl.models.learner_session import validate_evidence_per_item
from egs_ppl.models.learners import LEARNERS
from egs_ppl.models.observer import Observer
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.utils.errors import InputError, get_option

MEASURES = {
    "rate_gap": "RMS difference between the two learners' rates",
    "largest_rate_gap": "largest difference in any rate",
    "exact_rate_sd": "SD of the exact learner's rates over trials",
    "log_score_loss": "predictive log score that decaying loses, in nats a trial",
    "rank_gap": "RMS difference in the target's expected rank",
    "ms_gap": "RMS difference in expected RT, in ms",
    "ms_bias": "mean expected RT, decaying less exact, in ms",
    "best_decay": "the decay constant that best approximates the exact learner",
    "rate_gap_at_best_decay": "RMS difference in rates at that constant",
    "exact_error": "RMS error of the exact learner, against the true rates",
    "decaying_error": "RMS error of the decaying learner, against the true rates",
}

MAX_RATE_DIFFERENCE = 0.01
MAX_RT_DIFFERENCE_MS = 1.0
"""The decaying average counts as a good approximation if the RMS differences are within both limits."""

_PARAMETER_NAMES = ("change_probability", "phi", "theta", "mu1", "priority_noise")
_DECAY_GRID = np.concatenate([[0], np.geomspace(1e-4, 0.1, 13), np.linspace(0.2, 1, 9)])


@dataclass(frozen=True, eq=False, repr=False)
class FilterComparisonResult:
    """`measures` covers every trial. The arrays cover the plotted session."""

    sequence: TrialSequence
    settings: dict[str, float]
    learner: str
    measures: dict[str, float]
    exact: ExactBeliefs
    decaying_rates: ByTrial
    ranks: pd.DataFrame
    """The target's expected rank under `exact` and `decaying`. NaN where there is no target."""

    @property
    def holds(self) -> bool:
        """Whether the decaying average is a good approximation here, in beliefs and in behaviour."""
        are_rates_close = self.measures["rate_gap"] <= MAX_RATE_DIFFERENCE
        return are_rates_close and self.measures["ms_gap"] <= MAX_RT_DIFFERENCE_MS


class _DecayingBeliefs(NamedTuple):
    rates: ByTrial
    strength: Float[np.ndarray, "trials 2 1"]
    """alpha + beta"""


def compare_filters(
    source: Source | None = None,
    *,
    learner: str = "exact",
    evidence_per_item: float | None = None,
    tolerance: float = TOLERANCE,
    design: str | Path | None = None,
    participant: str | None = None,
    session: str | None = None,
    trials: int | None = None,
    set_size: int | None = None,
    channels: int | None = None,
    seed: int | None = None,
    **parameters: float,
) -> FilterComparisonResult:
    """Run both learners on the same trials. `egs.compare_filters` describes the arguments."""
    exact_learners = {name: value for name, value in LEARNERS.items() if isinstance(value, Exact)}
    exact_learner = get_option(exact_learners, learner, "exact learner")
    values = resolve_parameters(parameters)
    validate_tolerance(tolerance)
    if evidence_per_item is None:
        evidence_per_item = SPIKE_WINDOW if source is None else 1
    validate_evidence_per_item(evidence_per_item)
    environment_options = _drop_none(trials=trials, set_size=set_size, channels=channels, seed=seed)
    table_options = _drop_none(design=design, participant=participant, session=session)
    if source is None and table_options:
        raise InputError(f"{', '.join(table_options)}: only for trial data.")
    if source is not None and environment_options:
        raise InputError(f"{', '.join(environment_options)}: only for a simulated environment.")

    with jax.enable_x64(True):
        if source is None:
            sequence = simulate_sequence(values, evidence_per_item, **environment_options)
        else:
            table = read_trials(source, design, require_rt=False)
            sequence = encode_sequence(table, evidence_per_item, participant, session)
        exact = _run_exact_learner(exact_learner, sequence.statistics, values, tolerance)
        decaying = _run_decaying_learner(sequence.statistics, values)
        exact_ranks = _predict_ranks(exact.rates, sequence, values)
        decaying_ranks = _predict_ranks(decaying.rates, sequence, values)
        ranks = pd.DataFrame({"exact": exact_ranks, "decaying": decaying_ranks})
        measures = _compute_measures(sequence, exact, decaying, ranks, values)

    rows = sequence.plotted_rows
    return FilterComparisonResult(
        sequence=sequence,
        settings=values | {"evidence_per_item": evidence_per_item},
        learner=learner,
        measures=measures,
        exact=_select_rows(exact, rows),
        decaying_rates=decaying.rates[rows],
        ranks=ranks.iloc[rows].reset_index(drop=True),
    )


def resolve_parameters(parameters: Mapping[str, float | str]) -> dict[str, float]:
    """Return the defaults, replaced by `parameters`. Raises `InputError` for an invalid name or value."""
    values = {name: DEFAULTS[name] for name in _PARAMETER_NAMES}
    for name, value in parameters.items():
        get_option(values, name, "parameter")
        try:
            values[name] = float(value)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a number, not {value!r}.") from error
    validate_values(values, Observer().get_parameter_specs(ModelStructure()))
    return values


def _drop_none[Value](**options: Value | None) -> dict[str, Value]:
    return {name: value for name, value in options.items() if value is not None}


def _run_exact_learner(
    learner: Exact, statistics: TrialStatistics, values: Mapping[str, float], tolerance: float
) -> ExactBeliefs:
    """Return the beliefs of all sessions. Their methods apply only after `_select_rows` has selected one."""
    learner, result = filter_within_tolerance(tolerance, learner, statistics, values)
    log_predictive = np.array(result.log_predictive)
    return ExactBeliefs(
        rates=np.array(result.rates),
        variances=np.array(result.variances),
        log_predictive=log_predictive if learner.independent else log_predictive[:, 0],
        components=learner.components,
        spike_counts=np.moveaxis(np.array(statistics.activity_sums), -1, 0),
        observation_counts=np.array(statistics.item_counts).T,
        phi=values["phi"],
        theta=values["theta"],
        change_probability=values["change_probability"],
    )


def _select_rows(beliefs: ExactBeliefs, rows: slice) -> ExactBeliefs:
    names = ("rates", "variances", "log_predictive", "spike_counts", "observation_counts")
    return replace(beliefs, **{name: getattr(beliefs, name)[rows] for name in names})


def _run_decaying_learner(statistics: TrialStatistics, values: Mapping[str, float]) -> _DecayingBeliefs:
    rates, strength = compile_function(_compute_decaying_beliefs, 0)(statistics, values)
    return _DecayingBeliefs(np.array(rates), np.array(strength))


def _compute_decaying_beliefs(statistics: TrialStatistics, values: Parameters) -> tuple[Array, Array]:
    learner = Decaying()

    def describe_state(state: Array) -> tuple[Array, Array]:
        return learner.rates(state, values), learner.compute_strength(state, values)

    return jax.vmap(describe_state)(learner.compute_states(statistics, values))


def _predict_ranks(
    rates: ByTrial, sequence: TrialSequence, values: Mapping[str, float]
) -> Float[np.ndarray, " trials"]:
    """Return the target's expected rank, or NaN where there is no target."""
    compute_ranks = compile_function(_compute_ranks, 0)
    ranks = compute_ranks(rates, sequence.activity, sequence.counts, values["priority_noise"])
    return np.where(sequence.counts[0] > 0, ranks, np.nan)


def _compute_ranks(
    rates: Float[Array, "trials 2 channels"], activity: Activity, counts: ByKind, priority_noise: Array
) -> Float[Array, " trials"]:
    gains = compute_gaussian_gains(rates.transpose(1, 2, 0))
    mean, variance = compute_saliency_moments(
        jnp.asarray(activity.mean), jnp.asarray(activity.layout_sd), gains
    )
    return compute_expected_rank(Moments(mean, variance + priority_noise**2), counts)


def _compute_measures(
    sequence: TrialSequence,
    exact: ExactBeliefs,
    decaying: _DecayingBeliefs,
    ranks: pd.DataFrame,
    values: dict[str, float],
) -> dict[str, float]:
    """Return those of `MEASURES` that apply."""
    rate_differences = decaying.rates - exact.rates
    rank_differences = (ranks["decaying"] - ranks["exact"]).dropna().to_numpy()
    log_score = _compute_log_score(decaying, exact.spike_counts, exact.observation_counts)
    best_decay, min_difference = _find_best_decay(exact.rates, sequence.statistics, values)
    measures = {
        "rate_gap": _compute_rms(rate_differences),
        "largest_rate_gap": np.abs(rate_differences).max(),
        "exact_rate_sd": _compute_rms(exact.rates - exact.rates.mean(0)),
        "log_score_loss": (exact.log_marginal_likelihood - log_score) / len(exact.rates),
        "rank_gap": _compute_rms(rank_differences),
        "ms_gap": values["mu1"] * _compute_rms(rank_differences),
        "ms_bias": values["mu1"] * rank_differences.mean(),
        "best_decay": best_decay,
        "rate_gap_at_best_decay": min_difference,
    }
    if sequence.true_rates is not None:
        measures["exact_error"] = _compute_rms(exact.rates - sequence.true_rates)
        measures["decaying_error"] = _compute_rms(decaying.rates - sequence.true_rates)
    return {name: float(value) for name, value in measures.items()}


def _compute_log_score(
    beliefs: _DecayingBeliefs, spike_counts: ByTrial, observation_counts: Float[np.ndarray, "trials 2"]
) -> float:
    """Return the log probability of all trials under the decaying learner's Beta distributions."""
    alpha = beliefs.rates * beliefs.strength
    beta = (1 - beliefs.rates) * beliefs.strength
    failure_counts = observation_counts[..., None] - spike_counts
    return float((betaln(alpha + spike_counts, beta + failure_counts) - betaln(alpha, beta)).sum())


def _find_best_decay(
    exact_rates: ByTrial, statistics: TrialStatistics, values: dict[str, float]
) -> tuple[float, float]:
    """Return the lambda that minimises the decaying learner's RMS difference in rates, and that minimum."""

    def compute_difference(decay: float) -> float:
        beliefs = _run_decaying_learner(statistics, values | {"change_probability": float(decay)})
        return _compute_rms(beliefs.rates - exact_rates)

    # A grid search comes first, because the difference may have several local minima.
    index = int(np.argmin([compute_difference(decay) for decay in _DECAY_GRID]))
    lower = _DECAY_GRID[max(index - 1, 0)]
    upper = _DECAY_GRID[min(index + 1, len(_DECAY_GRID) - 1)]
    refined = minimize_scalar(compute_difference, bounds=(lower, upper), method="bounded").x
    best_decay = min(_DECAY_GRID[index], refined, key=compute_difference)
    return best_decay, compute_difference(best_decay)


def _compute_rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
