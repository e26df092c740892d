"""Time the exact learner against two change-point packages, on the same simulated streams of zeros and ones.

Both the learner and `fast-bocpd` must give every rate to within 1e-4. `fast-bocpd` gets the smallest
run-length cap that does, computed from the exact result, whereas `egs.learn` selects and verifies its own.
"""

import timeit
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import changepoint
import fast_bocpd
import jax
import numpy as np
from numpyro.infer import Predictive

import egs_ppl as egs
from benchmarks.markdown import print_table_header, print_table_row
from egs_ppl.equations.learning.beliefs import ExactBeliefs

PHI = 1.5
THETA = 1.0
TOLERANCE = 1e-4
HAZARDS = (0.02, 0.3)
TRIAL_COUNTS = (1000, 10_000)

type Row = dict[str, float]


def run_fast_bocpd(spikes: np.ndarray, hazard: float, max_run_length: int) -> np.ndarray:
    """Return the rates. The fastest call gives P(change) = hazard p(x | prior) / p(x | earlier trials)."""
    model = fast_bocpd.BernoulliBeta(PHI, THETA)
    detector = fast_bocpd.BOCPD(model, fast_bocpd.ConstantHazard(1 / hazard), max_run_length)
    prior_predictive = np.where(spikes, PHI, THETA) / (PHI + THETA)
    predictive = hazard * prior_predictive / detector.batch_update(spikes)
    return np.where(spikes, predictive, 1 - predictive)


def run_changepoint(spikes: list[bool], hazard: float) -> None:
    """Compute the run-length posteriors, without converting them to rates. This package has no cap."""
    detector = changepoint.Bocpd(changepoint.BetaBernoulli(PHI, THETA), 1 / hazard)
    for spike in spikes:
        detector.step(spike)


def measure_bernoulli_stream(hazard: float, trial_count: int) -> Row:
    """Time all three packages on one channel with one observation a trial."""
    settings = {"phi": PHI, "theta": THETA, "change_probability": hazard, "spike_window": 1}
    activity_sums, item_counts = _sample_stream(trial_count, set_size=1, channels=1, **settings)
    spikes = activity_sums[:, 1, 0].copy()
    learn = partial(egs.learn, activity_sums, item_counts, PHI, THETA, hazard, "exact")
    first_call_ms = _time_first_call(learn)
    exact_rates = run_fast_bocpd(spikes, hazard, max_run_length=trial_count)

    def is_within_tolerance(max_run_length: int) -> bool:
        return np.abs(run_fast_bocpd(spikes, hazard, max_run_length) - exact_rates).max() <= TOLERANCE

    max_run_length = bisect_left(range(trial_count), True, lo=1, key=is_within_tolerance)
    egs_ms = _time_fastest_call(learn)
    fast_bocpd_ms = _time_fastest_call(partial(run_fast_bocpd, spikes, hazard, max_run_length))
    changepoint_ms = _time_fastest_call(partial(run_changepoint, (spikes > 0).tolist(), hazard))
    return {
        "hazard": hazard,
        "trials": trial_count,
        "egs (ms)": egs_ms,
        "its error": np.abs(learn().rates[:, 1, 0] - exact_rates).max(),
        "compiling (ms)": first_call_ms - egs_ms,
        "fast-bocpd (ms)": fast_bocpd_ms,
        "its cap": max_run_length,
        "changepoint (ms)": changepoint_ms,
        "times as fast": min(fast_bocpd_ms, changepoint_ms) / egs_ms,
    }


def measure_displays(hazard: float, trial_count: int) -> Row:
    """Time the merging filter on four items in two channels at N = 50, which neither package supports."""
    stream = _sample_stream(trial_count, set_size=4, channels=2, change_probability=hazard)
    learn = partial(egs.learn, *stream, change_probability=hazard, learner="exact", evidence_per_item=50)
    first_call_ms = _time_first_call(learn)
    egs_ms = _time_fastest_call(learn)
    beliefs = learn()
    assert isinstance(beliefs, ExactBeliefs)
    return {
        "hazard": hazard,
        "trials": trial_count,
        "egs (ms)": egs_ms,
        "components": beliefs.components,
        "compiling (ms)": first_call_ms - egs_ms,
    }


def _sample_stream(trial_count: int, **settings: float) -> tuple[np.ndarray, np.ndarray]:
    with jax.enable_x64(True):
        sites = Predictive(egs.environment_model, num_samples=1)(jax.random.key(0), trial_count, **settings)
    return np.array(sites["activity_sums"])[0], np.array(sites["item_counts"])[0]


def _time_first_call(function: Callable[[], object]) -> float:
    """Return the ms of one call, including compilation."""
    jax.clear_caches()
    return 1000 * timeit.timeit(function, number=1)


def _time_fastest_call(function: Callable[[], object]) -> float:
    """Return the minimum ms over about one second of calls, and at least three."""
    repeat_count = int(np.clip(1 / timeit.timeit(function, number=1), 3, 1000))
    return 1000 * min(timeit.repeat(function, number=1, repeat=repeat_count))


def _print_results(rows: list[Row]) -> None:
    """`growth` is the time relative to that of the shortest stream with the same hazard."""
    print_table_header([*rows[0], "growth"])
    for row in rows:
        shortest = next(other for other in rows if other["hazard"] == row["hazard"])
        growth = "" if row is shortest else _format_number(row["egs (ms)"] / shortest["egs (ms)"])
        print_table_row([*map(_format_number, row.values()), growth])
    print()


def _format_number(value: float) -> str:
    if value < TOLERANCE:
        return f"{value:.0e}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    for measure_fn in (measure_bernoulli_stream, measure_displays):
        _print_results([measure_fn(hazard, count) for hazard in HAZARDS for count in TRIAL_COUNTS])


if __name__ == "__main__":
    main()
