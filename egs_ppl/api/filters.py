"""`egs.compare_filters` and its result."""

from pathlib import Path

from egs_ppl import reports
from egs_ppl.analysis import filters
from egs_ppl.api.records import convert_record
from egs_ppl.experiments.reading import Source
from egs_ppl.models.component_selection import TOLERANCE


class FilterComparison(filters.FilterComparisonResult):
    """The exact and the decaying learner on the same trials, as `egs.compare_filters` returns them.

    `measures` covers every trial. The arrays cover the session that the report plots.
    """

    @property
    def verdict(self) -> str:
        """One sentence on whether the decaying average is a good approximation."""
        return reports.describe_filter_comparison(self)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        reports.write_filter_report(self, path)

    def __repr__(self) -> str:
        return f"<FilterComparison. {self.verdict}>"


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
) -> FilterComparison:
    """Run an exact learner and the decaying learner, with the same parameters, on the same trials.

    Args:
        source: Trials as `read_trials` takes them, with or without RTs. By default, a simulated environment.
        learner: "exact" or "exact-independent".
        evidence_per_item: By default 1 for trials, as in the talk, and N = 50 for a simulated environment.
        tolerance: The largest error in any rate of the exact learner.
        participant, session: The session to plot. By default, the first.
        trials, set_size, channels, seed: For a simulated environment. By default 300, 4, 2 and 0.
        **parameters: `change_probability`, `phi`, `theta`, `mu1` and `priority_noise`.

    Returns:
        Both learners' beliefs, and measures of their differences in rates, predictions and RTs.
    """
    result = filters.compare_filters(
        source,
        learner=learner,
        evidence_per_item=evidence_per_item,
        tolerance=tolerance,
        design=design,
        participant=participant,
        session=session,
        trials=trials,
        set_size=set_size,
        channels=channels,
        seed=seed,
        **parameters,
    )
    return convert_record(result, FilterComparison)
