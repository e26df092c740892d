"""Searches for a fixed conjunction of features."""

import pandas as pd

from egs_ppl.analysis.replications.claims import BoundCheck, Findings, Panel, Replication, check_above
from egs_ppl.analysis.replications.measures import (
    SLOPE_UNIT,
    Curves,
    build_search_panel,
    check_steeper,
    compute_curves,
    compute_means,
    compute_slopes,
    describe_slower_than_unguided,
)
from egs_ppl.simulation.paradigms.efficiency import EXTREME_COUNTS

_GREEN_T_COUNT = "distractor_count"
_RED_O_COUNT = "distractor2_count"
_NEGLIGIBLE_MS = 1.0


def _analyze_conjunction(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    checks = [
        check_steeper(curves, "with red 90", "feature"),
        check_steeper(curves, "with red 40", "with red 90"),
    ]
    return Findings(checks, [build_search_panel(curves)], describe_slower_than_unguided(curves))


def _analyze_triple_conjunction(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    checks = [check_steeper(curves, "2:1", "3:1"), check_steeper(curves, "3:2", "3:1")]
    return Findings(checks, [build_search_panel(curves)], describe_slower_than_unguided(curves))


def _analyze_distractor_ratio(trials: pd.DataFrame) -> Findings:
    rt = compute_means(trials, "distractor_count")
    red = compute_means(trials, "distractor_count", "color: red")
    vertical = compute_means(trials, "distractor_count", "orientation: steep")
    checks = [
        check_above(0, f"RT with {inner} red minus that with {outer}", rt[inner] - rt[outer])
        for inner, outer in ((4, 0), (8, 4), (8, 12), (12, 16))
    ]
    checks += [
        check_above(0, "gain of red minus that of vertical, with 4 red", red[4] - vertical[4], ""),
        check_above(0, "gain of vertical minus that of red, with 4 vertical", vertical[12] - red[12], ""),
    ]
    x_label = "red distractors, of 16"
    return Findings(
        checks,
        [
            Panel(x_label, "RT (ms)", {"": rt}),
            Panel(x_label, "gain", {"colour: red": red, "orientation: steep": vertical}),
        ],
    )


def _analyze_mixed_ratio(trials: pd.DataFrame) -> Findings:
    is_mixed = trials["block"] == "mixed"
    curves_over_ts = compute_curves(trials[is_mixed], _RED_O_COUNT, _GREEN_T_COUNT)
    curves_over_os = compute_curves(trials[is_mixed], _GREEN_T_COUNT, _RED_O_COUNT)
    extremes = {
        "mixed": _compute_extreme_ratio_rts(trials[is_mixed]),
        "blocked": _compute_extreme_ratio_rts(trials[~is_mixed]),
    }
    checks = [
        _check_smallest_slope(curves_over_ts, "green T", "red Os"),
        _check_smallest_slope(curves_over_os, "red O", "green Ts"),
    ]
    for ratio, cost in (extremes["mixed"] - extremes["blocked"]).items():
        checks.append(check_above(-_NEGLIGIBLE_MS, f"mixed minus blocked RT at {ratio}", cost))
    curves = {f"{count} red Os": curves_over_ts[count] for count in sorted(curves_over_ts, key=int)}
    panels = [Panel("green Ts", "RT (ms)", curves), Panel("green Ts : red Os", "RT (ms)", extremes)]
    return Findings(checks, panels)


def _compute_extreme_ratio_rts(trials: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for t_count, o_count in EXTREME_COUNTS:
        means = compute_means(trials[trials[_RED_O_COUNT] == o_count], _GREEN_T_COUNT)
        columns[f"{t_count}:{o_count}"] = means[t_count]
    return pd.DataFrame(columns)


def _check_smallest_slope(curves: Curves, varied_item: str, other_items: str) -> BoundCheck:
    slopes = pd.DataFrame({count: compute_slopes(curve) for count, curve in curves.items()})
    count = slopes.mean().idxmin()
    measure = f"smallest slope per {varied_item} (with {count} {other_items})"
    return check_above(0, measure, slopes[count], SLOPE_UNIT)


REPLICATIONS = {
    "conjunction": Replication(
        "conjunction search is steeper than feature search, and 40 degrees is harder than 90",
        _analyze_conjunction,
        18_000,
        with_guided_search=True,
    ),
    "triple-conjunction": Replication("3:1 is the most efficient", _analyze_triple_conjunction, 2_250),
    "distractor-ratio": Replication(
        "RT is an inverted U over the ratio, and the rarer feature's gain is higher",
        _analyze_distractor_ratio,
        2_700,
        {f"{red} red": {"distractor_count": red} for red in (2, 8, 14)},
        with_gains=True,
    ),
    "mixed-ratio": Replication(
        "RT rises with each count, and at extreme ratios mixed is no faster than blocked",
        _analyze_mixed_ratio,
        13_200,
        {f"{ts} Ts, {os} Os": {_GREEN_T_COUNT: ts, _RED_O_COUNT: os} for ts, os in ((16, 2), (8, 8))},
    ),
}
