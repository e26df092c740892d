"""The verdict on the decaying average as an approximation to exact inference."""

from egs_ppl.analysis.filters import MAX_RATE_DIFFERENCE, MAX_RT_DIFFERENCE_MS, FilterComparisonResult

_OUTCOMES = {
    (True, True): "is a good approximation here",
    (True, False): "stays close to the exact beliefs here, but predicts different RTs",
    (False, True): "is a poor approximation to the exact beliefs here, although it predicts similar RTs",
    (False, False): "is a poor approximation here",
}
"""By whether the rates are close, and whether the RTs are."""


def describe_filter_comparison(comparison: FilterComparisonResult) -> str:
    rate_difference = comparison.measures["rate_gap"]
    rt_difference = comparison.measures["ms_gap"]
    outcome = _OUTCOMES[rate_difference <= MAX_RATE_DIFFERENCE, rt_difference <= MAX_RT_DIFFERENCE_MS]
    return (
        f"The decaying average {outcome}: its rates differ from the exact ones by {rate_difference:.2g} and "
        f"its expected RTs by {rt_difference:.2f} ms "
        f"(RMS; good is up to {MAX_RATE_DIFFERENCE:g} and {MAX_RT_DIFFERENCE_MS:g} ms)."
    )
