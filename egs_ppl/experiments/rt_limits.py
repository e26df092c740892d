"""The bounds at which the RT distribution is truncated. Ignoring one would bias the fitted tail."""

import pandas as pd

from egs_ppl.experiments.table import get_rt_range

_MIN_TRUNCATED_FRACTION = 0.01
_MIN_DEADLINE_RT_COUNT = 10
_DEADLINE_RT_RATIO = 0.97
"""An untruncated tail has fewer than `_MIN_DEADLINE_RT_COUNT` RTs above this fraction of its maximum."""
_BOUND_MARGIN = 0.2


def compute_rt_limits(trials: pd.DataFrame) -> tuple[float, float]:
    """Return the table's `rt_range` in ms, with the upper bound lowered to any response deadline.

    A deadline is detected if at least 1% of the RTs are missing and the others stop abruptly.
    """
    low, high = get_rt_range(trials)
    rt = trials["rt"]
    has_missing_rts = rt.isna().mean() >= _MIN_TRUNCATED_FRACTION
    stops_abruptly = (rt > _DEADLINE_RT_RATIO * rt.max()).sum() >= _MIN_DEADLINE_RT_COUNT
    if has_missing_rts and stops_abruptly:
        high = min(high, float(rt.max()))
    return low, high


def detect_truncated_bounds(trials: pd.DataFrame, rt_range: tuple[float, float]) -> tuple[bool, bool]:
    """Return whether the likelihood must account for the lower and for the upper bound of `rt_range`.

    It must if any participant has 1% of their RTs beyond the bound or within 20% of it, or if there are
    no RTs.
    """
    low, high = rt_range
    with_rts = trials.dropna(subset="rt")
    rt = with_rts["rt"]
    is_near = pd.DataFrame({"low": rt < (1 + _BOUND_MARGIN) * low, "high": rt > (1 - _BOUND_MARGIN) * high})
    max_fractions = is_near.groupby(with_rts["participant"]).mean().max().astype(float)
    is_truncated = max_fractions.isna() | (max_fractions >= _MIN_TRUNCATED_FRACTION)
    return bool(is_truncated["low"]), bool(is_truncated["high"])
