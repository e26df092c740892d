"""The effect that each public experiment was about, and how closely a model must reproduce it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from egs_ppl.experiments.table import exclusions

CONDITION_COLUMNS = ("freqDistPos", "dimension", "series")
"""Those that the measures use, besides the standard ones."""


class MainEffect(NamedTuple):
    name: str
    value: float
    absolute_tolerance: float = 0
    relative_tolerance: float = 0
    """The larger of the two applies. An effect with neither is only reported."""


@dataclass(frozen=True)
class Responses:
    """Observed responses, or their posterior predictive means, for each row of `trials`."""

    trials: pd.DataFrame
    rt: np.ndarray
    """Of a correct answer."""
    error_rate: np.ndarray

    def average(self, where: pd.Series) -> float:
        return float(self.rt[self._select(where)].mean())

    def compute_slope(self, predictor: pd.Series, where: pd.Series) -> float:
        rows = self._select(where)
        return float(np.polyfit(predictor[rows], self.rt[rows], 1)[0])

    def get_previous(self, column: str, lag: int = 1) -> pd.Series:
        return self.trials.groupby(["participant", "session"])[column].shift(lag)

    def compute_switch_cost(self, column: str, lag: int = 1, where: pd.Series | bool = True) -> float:
        previous = self.get_previous(column, lag)
        is_repeated = previous == self.trials[column]
        return self.average(~is_repeated & previous.notna() & where) - self.average(is_repeated & where)

    def _select(self, where: pd.Series) -> np.ndarray:
        return (where & (exclusions(self.trials, errors=False) == "") & self.trials["correct"]).to_numpy()


def measure_singleton(responses: Responses) -> Iterator[MainEffect]:
    has_singleton = responses.trials["distractor2_count"] == 1
    yield MainEffect(
        "singleton cost", responses.average(has_singleton) - responses.average(~has_singleton), 0, 0.15
    )


def measure_location_learning(responses: Responses) -> Iterator[MainEffect]:
    trials = responses.trials
    is_absent = trials["distractor2_count"] == 0
    is_frequent = pd.to_numeric(trials["distractor2_locations"]) == trials["freqDistPos"]
    has_target_there = pd.to_numeric(trials["target_location"]) == trials["freqDistPos"]
    baseline = responses.average(is_absent)
    target_cost = responses.average(is_absent & has_target_there) - responses.average(
        is_absent & ~has_target_there
    )
    yield MainEffect("singleton at the frequent location", responses.average(is_frequent) - baseline, 0, 0.2)
    yield MainEffect(
        "singleton at a rare location", responses.average(~is_absent & ~is_frequent) - baseline, 0, 0.2
    )
    yield MainEffect("target at the frequent location", target_cost, 0, 0.2)
    yield MainEffect("shape swap", responses.compute_switch_cost("target_shape"), 0, 0.2)


def measure_dimension_priming(responses: Responses) -> Iterator[MainEffect]:
    trials = responses.trials
    follows_target = trials["target_present"] & responses.get_previous("target_present").eq(True)
    is_same = [
        responses.get_previous(name) == trials[name]
        for name in ("dimension", "target_color", "target_orientation")
    ]
    has_same_feature = is_same[1] & is_same[2]
    feature_switch = responses.average(follows_target & is_same[0] & ~has_same_feature)
    yield MainEffect(
        "dimension switch", responses.compute_switch_cost("dimension", where=follows_target), 0, 0.2
    )
    yield MainEffect("feature switch", feature_switch - responses.average(follows_target & has_same_feature))


def measure_log_slopes(responses: Responses) -> Iterator[MainEffect]:
    trials = responses.trials
    is_lone = trials["set_size"] == 1
    columns = ["series", "distractor_color", "distractor_shape"]
    for (series, color, shape), rows in trials[~is_lone].groupby(columns):
        is_baseline = is_lone & (trials["target_color"] == rows["target_color"].iloc[0])
        slope = responses.compute_slope(
            np.log(trials["set_size"]), is_baseline | trials.index.isin(rows.index)
        )
        yield MainEffect(f"log slope, {series} {color} {shape}", slope)


def measure_set_sizes(responses: Responses) -> Iterator[MainEffect]:
    set_size = responses.trials["set_size"]
    for size in np.unique(set_size):
        yield MainEffect(f"RT at set size {size}", responses.average(set_size == size), 15)


def measure_oddball(responses: Responses) -> Iterator[MainEffect]:
    yield from measure_set_sizes(responses)
    set_size = responses.trials["set_size"]
    for size in np.unique(set_size):
        yield MainEffect(
            f"priming at set size {size}",
            responses.compute_switch_cost("target_color", where=set_size == size),
        )


def measure_distractor_slopes(responses: Responses) -> Iterator[MainEffect]:
    yield from measure_set_sizes(responses)
    trials = responses.trials
    for color in trials["distractor_color"].dropna().unique():
        where = (trials["distractor_color"] == color) & (trials["set_size"] > 1)
        yield MainEffect(f"slope, {color}", responses.compute_slope(trials["set_size"], where))


def measure_priming_lags(responses: Responses) -> Iterator[MainEffect]:
    for lag in range(1, 9):
        yield MainEffect(f"colour priming, lag {lag}", responses.compute_switch_cost("target_color", lag), 4)


def measure_streaks(responses: Responses) -> Iterator[MainEffect]:
    trials = responses.trials
    is_first = trials["trial"] == 0
    distance = abs(
        (trials["target_orientation"] - responses.get_previous("distractor_orientation") + 90) % 180 - 90
    )
    spread = trials["distractor_orientation_sd"]
    reversal = responses.average(is_first & (distance <= 10)) - responses.average(is_first & (distance > 60))
    yield MainEffect("streak", responses.average(is_first) - responses.average(trials["trial"] == 3), 0, 0.2)
    yield MainEffect("role reversal", reversal, 0, 0.2)
    yield MainEffect(
        "cost of spread", responses.average(spread == 15) - responses.average(spread == 5), 0, 0.2
    )


def measure_search_slopes(responses: Responses) -> Iterator[MainEffect]:
    trials = responses.trials
    is_present = trials["target_present"]
    yield MainEffect("slope, present", responses.compute_slope(trials["set_size"], is_present), 1.5, 0.1)
    yield MainEffect("slope, absent", responses.compute_slope(trials["set_size"], ~is_present), 1.5, 0.1)
    is_fitted = exclusions(trials, errors=True) == ""
    for size in np.unique(trials["set_size"][is_present]):
        rows = (is_fitted & is_present & (trials["set_size"] == size)).to_numpy()
        yield MainEffect(f"% misses at set size {size}", 100 * responses.error_rate[rows].mean(), 1)


MEASURES: dict[str, Callable[[Responses], Iterator[MainEffect]]] = {
    "opensesame_singleton": measure_singleton,
    "zhang2019": measure_location_learning,
    "allenmark2018": measure_dimension_priming,
    "contrast_signal": measure_log_slopes,
    "buetti2016_4": measure_oddball,
    "buetti2016_1a": measure_distractor_slopes,
    "gokce2014": measure_priming_lags,
    "chetverikov2016": measure_streaks,
    "wolfe2010_feature": measure_search_slopes,
    "wolfe2010_conjunction": measure_search_slopes,
    "wolfe2010_serial": measure_search_slopes,
    "psychopy_conjunction": measure_search_slopes,
}
