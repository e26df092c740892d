"""Searches by orientation alone, in which the talk matches Guided Search."""

from itertools import pairwise

import pandas as pd

from egs_ppl.analysis.replications.claims import Findings, Panel, Replication, check_above, check_below
from egs_ppl.analysis.replications.measures import (
    MAX_FLAT_SLOPE,
    SLOPE_UNIT,
    build_search_panel,
    check_steeper,
    compute_curves,
    compute_excess_over_unguided,
    compute_slopes,
    describe_slower_than_unguided,
)


def _analyze_homogeneous_distractors(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    degrees = trials.groupby("block")["distractor_orientation"].first()
    slopes = pd.DataFrame({degrees[name]: compute_slopes(curve) for name, curve in curves.items()})
    similar_blocks = [name for name in curves if degrees[name] <= 40]
    max_excess = max(map(compute_excess_over_unguided, curves.values()), key=pd.Series.mean)
    checks = [
        *(check_steeper(curves, steep, shallow) for steep, shallow in pairwise(similar_blocks)),
        *(
            check_below(MAX_FLAT_SLOPE, f"absolute slope at {tilt} degrees", slopes[tilt].abs(), SLOPE_UNIT)
            for tilt in (60, 90)
        ),
        check_below(0, "largest excess of RT over unguided search", max_excess),
    ]
    by_difference = Panel("distractors' tilt (degrees)", "slope (ms/item)", {"": slopes}, {"": 0})
    return Findings(checks, [build_search_panel(curves), by_difference])


def _analyze_categorical(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    unique = "10 among -50 and 50"
    shared = "10 among -30 and 70"
    checks = [
        check_below(MAX_FLAT_SLOPE, f"slope of [{unique}]", compute_slopes(curves[unique]), SLOPE_UNIT),
        check_above(2 * MAX_FLAT_SLOPE, f"slope of [{shared}]", compute_slopes(curves[shared]), SLOPE_UNIT),
    ]
    return Findings(checks, [build_search_panel(curves)], describe_slower_than_unguided(curves))


def _analyze_similarity(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    checks = [
        check_steeper(curves, "0 among -20 and 20", "0 among -40 and 40"),
        check_steeper(curves, "20 among 0 and 40", "20 among -20 and 60"),
    ]
    return Findings(checks, [build_search_panel(curves)], describe_slower_than_unguided(curves))


def _analyze_asymmetry(trials: pd.DataFrame) -> Findings:
    curves = compute_curves(trials)
    cost = (curves["0 among 20"] - curves["20 among 0"]).mean(axis=1)
    check = check_above(0, "RT of [0 among 20] minus that of [20 among 0]", cost)
    return Findings([check], [build_search_panel(curves)], describe_slower_than_unguided(curves))


REPLICATIONS = {
    "homogeneous-distractors": Replication(
        "the slope falls to flat as the difference grows",
        _analyze_homogeneous_distractors,
        14_000,
        {f"0 among {degrees}": {"distractor_orientation": degrees} for degrees in (10, 60)},
        with_guided_search=True,
    ),
    "categorical": Replication(
        "search is efficient only when the target is the one steep item",
        _analyze_categorical,
        4_000,
        with_guided_search=True,
    ),
    "similarity": Replication(
        "closer distractors give a steeper slope", _analyze_similarity, 12_000, with_guided_search=True
    ),
    "asymmetry": Replication(
        "the tilted target is easier", _analyze_asymmetry, 4_000, with_guided_search=True
    ),
}
