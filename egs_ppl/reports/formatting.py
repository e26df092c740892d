"""Format numbers, lists and counts identically for pages and for the terminal."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from egs_ppl.experiments.table import exclusions

_SIGNIFICANT_DIGIT_COUNT = 3
_MAX_DECIMAL_COUNT = 5


def format_number(value: float) -> str:
    """Return three significant digits, with at most five decimals and no exponent. NaN gives ""."""
    if np.isnan(value):
        return ""
    if value == 0 or np.isinf(value):
        return f"{value:g}"
    exponent = np.floor(np.log10(abs(value)))
    decimal_count = int(np.clip(_SIGNIFICANT_DIGIT_COUNT - 1 - exponent, 0, _MAX_DECIMAL_COUNT))
    return f"{value:,.{decimal_count}f}"


def format_intervals(table: pd.DataFrame) -> pd.Series:
    """Return "`lower` to `upper`" for each row."""
    return table["lower"].map(format_number) + " to " + table["upper"].map(format_number)


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 trial" or "2,400 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(items: Iterable[object]) -> str:
    """Return text such as "a, b and c". There must be at least one item."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} and {last}" if leading else last


def describe_trials(trials: pd.DataFrame, errors: bool | None = None) -> str:
    """Return the numbers of participants, trials and masked trials. `errors` is the option of `egs.fit`."""
    exclusion_counts = exclusions(trials, errors).value_counts()
    participants = format_count(trials["participant"].nunique(), "participant")
    total = format_count(len(trials), "simulated trial" if is_simulated(trials) else "trial")
    masked = ", ".join(f"{reason}: {count:,}" for reason, count in exclusion_counts.items() if reason)
    if not masked:
        return f"{participants}, {total}, every RT fitted."
    return (
        f"{participants}, {total}, {exclusion_counts['']:,} RTs fitted. "
        f"The rest are masked but still update the learner ({masked})."
    )


def is_simulated(trials: pd.DataFrame) -> bool:
    return "simulated" in trials and trials["simulated"].astype(str).str.lower().eq("true").any()
