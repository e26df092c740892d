"""Effects of one trial on those that follow."""

import pandas as pd

from egs_ppl.analysis.replications.claims import Findings, Panel, Replication, check_above, check_below
from egs_ppl.analysis.replications.measures import (
    SLOPE_UNIT,
    Curves,
    add_transition_column,
    compute_curves,
    compute_means,
    compute_slopes,
    mark_repeats,
)
from egs_ppl.experiments.effects import LAGS
from egs_ppl.simulation.paradigms.priming import STREAK_LENGTH

_MIN_SLOPE_REDUCTION = 5.0
"""In per cent. A smaller change counts as no effect of priming on the slope."""

_ODDBALL_DISPLAYS = {f"{name} target": {"condition": name} for name in ("vertical", "horizontal")}


def _analyze_popout(trials: pd.DataFrame) -> Findings:
    def compute_benefit(lag: int) -> pd.Series:
        rt = compute_means(trials.assign(same=mark_repeats(trials, "target_color", lag)), "same")
        return rt[0] - rt[1]

    benefit = pd.DataFrame({lag: compute_benefit(lag) for lag in LAGS})
    middle = benefit.loc[:, 2:4].mean(axis=1)
    late = benefit.loc[:, 5:].mean(axis=1)
    checks = [
        check_above(0, "benefit of a repeat 1 trial back", benefit[1]),
        check_above(0, "benefit 2 to 4 trials back", middle),
        check_above(0, "benefit 1 back minus that 2 to 4 back", benefit[1] - middle),
        check_above(0, "benefit 2 to 4 back minus that 5 to 8 back", middle - late),
    ]
    return Findings(checks, [Panel("trials back", "RT changed - RT repeated (ms)", {"": benefit}, {"": 0})])


def _analyze_streaks(trials: pd.DataFrame) -> Findings:
    streak = trials[trials["block"] == "streak"]
    position = streak.groupby("participant").cumcount() % STREAK_LENGTH + 1
    by_position = compute_means(streak.assign(position=position), "position")
    by_block = compute_means(trials, "block")
    first = by_position[1]
    middle = by_position.loc[:, 2:4].mean(axis=1)
    last = by_position.loc[:, 7:].mean(axis=1)
    checks = [
        check_above(0, "RT on a streak's trial 1 minus that on 2 to 4", first - middle),
        check_above(0, "RT on trials 2 to 4 minus that on 7 and 8", middle - last),
        check_above(
            0,
            "decrease along a streak minus three quarters of its first trial's excess over a fixed target",
            first - last - 0.75 * (first - by_block["fixed"]),
        ),
        check_above(
            0, "RT of random targets minus that of a fixed one", by_block["random"] - by_block["fixed"]
        ),
    ]
    reference_lines = by_block.mean()[["alternating", "random", "fixed"]].to_dict()
    return Findings(
        checks, [Panel("trial of the streak", "RT (ms)", {"streak": by_position}, reference_lines)]
    )


def _analyze_fixed_target(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(add_transition_column(trials, "condition"), "condition", "transition")
    checks = [
        check_above(0, f"switch minus repeat RT, {name}", rt["switch"] - rt["repeat"])
        for name, rt in curves.items()
    ]
    return Findings(checks, [Panel("distractors", "RT (ms)", dict(sorted(curves.items())))])


def _measure_priming_by_set_size(trials: pd.DataFrame) -> tuple[Curves, pd.Series, list[Panel]]:
    """Return the curves, the percentage by which repetition reduces the slope, and their graphs."""
    curves = dict(sorted(compute_curves(add_transition_column(trials, "condition"), "transition").items()))
    benefit = curves["switch"] - curves["repeat"]
    panels = [
        Panel("set size", "RT (ms)", curves),
        Panel("set size", "RT switch - RT repeat (ms)", {"": benefit}, {"": 0}),
    ]
    return curves, 100 * compute_slopes(benefit) / compute_slopes(curves["switch"]).mean(), panels


def _analyze_rank_slope(trials: pd.DataFrame) -> Findings:
    _, slope_reduction, panels = _measure_priming_by_set_size(trials)
    return Findings(
        [check_above(_MIN_SLOPE_REDUCTION, "reduction in slope with repetition", slope_reduction, "%")],
        panels,
    )


def _analyze_accumulator_slope(trials: pd.DataFrame) -> Findings:
    curves, slope_reduction, panels = _measure_priming_by_set_size(trials)
    benefit = curves["switch"] - curves["repeat"]
    checks = [
        check_above(0, "benefit of repetition", benefit.mean(axis=1)),
        check_above(0, "slope of repeats", compute_slopes(curves["repeat"]), SLOPE_UNIT),
        check_below(_MIN_SLOPE_REDUCTION, "reduction in slope with repetition", slope_reduction, "%"),
        check_above(-_MIN_SLOPE_REDUCTION, "the same reduction", slope_reduction, "%"),
        # A small enough effect would pass the slope checks, so it must also be similar at all set sizes.
        check_above(0, "benefit at 5 items minus half of that at 17", benefit[5] - benefit[17] / 2),
    ]
    return Findings(checks, panels)


POPOUT = Replication(
    "repeating the colours gives a benefit that fades over several trials",
    _analyze_popout,
    5_000,
    {f"{color} target": {"target_color": color} for color in ("red", "green")},
)

REPLICATIONS = {
    "streaks": Replication(
        "RT falls along a streak towards the fixed-target level", _analyze_streaks, 24_000, _ODDBALL_DISPLAYS
    ),
    "fixed-target-priming": Replication(
        "repeated distractors are faster, so priming does not need an oddball task",
        _analyze_fixed_target,
        4_000,
        {name: {"condition": name} for name in ("mostly red", "mostly vertical")},
    ),
    "priming-slope-rank": Replication(
        "under the rank rule, repetition lowers the slope", _analyze_rank_slope, 12_000, _ODDBALL_DISPLAYS
    ),
    "priming-slope-accumulator": Replication(
        "with the accumulator, set size and repetition both matter, and the slope hardly changes",
        _analyze_accumulator_slope,
        90_000,
        _ODDBALL_DISPLAYS,
        selection="accumulator",
    ),
}
