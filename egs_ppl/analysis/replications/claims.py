"""The records of a replication, and the statistical test of a claim.

Every measure has one value for each simulated participant. Participants are independent and trials are not,
so the variation among participants gives the sampling error.
"""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from egs_ppl.models.observer import Observer
from egs_ppl.simulation.paradigms import PARADIGMS
from egs_ppl.simulation.simulate import Recording, record, simulate

PARTICIPANT_COUNT = 20
CONFIDENCE = 0.999
"""One-sided, for each check."""

_PRACTICE_TIME_CONSTANTS = 5
_MIN_PRACTICE_CHANGE_PROBABILITY = 0.01
"""A learner with a smaller `change_probability` gets no more practice trials than one with this value."""

_ROUNDING_MARGIN = 1e-6
"""Without it, rounding errors in the RTs would count as an effect when all participants are alike."""

_NO_RESIDUAL = {"residual_sd": 0, "residual_tail": 0, "inspection_sd": 0, "speed_sd": 0, "lapse": 0}

type DisplayFilter = Mapping[str, str | float | bool]
"""The column values that select a display."""


def compute_margin(values: pd.Series | pd.DataFrame, confidence: float = CONFIDENCE) -> Any:
    """Return the one-sided t confidence limit of the mean of `values`, or of each of its columns."""
    return stats.t.ppf(confidence, values.count() - 1) * values.sem()


class BoundCheck(NamedTuple):
    """A measure that must lie on one side of a bound, by more than its sampling error."""

    measure: str
    unit: str
    estimate: float
    margin: float
    side: Literal["above", "below"]
    bound: float

    @property
    def holds(self) -> bool:
        distance = self.estimate - self.bound if self.side == "above" else self.bound - self.estimate
        return bool(distance > self.margin)

    @property
    def is_inconclusive(self) -> bool:
        """Whether the confidence limits include the bound."""
        return not abs(self.estimate - self.bound) > self.margin

    def __str__(self) -> str:
        value = f"{self.estimate:z.2f} ± {self.margin:.2f} {self.unit}".strip()
        side = self.side if self.holds else f"not reliably {self.side}"
        return f"{self.measure} is {value}, {side} {self.bound:g}"


def check_above(bound: float, measure: str, values: pd.Series, unit: str = "ms") -> BoundCheck:
    """Test whether the mean of `values`, one for each participant, is above `bound`."""
    margin = float(compute_margin(values)) + _ROUNDING_MARGIN
    return BoundCheck(measure, unit, float(values.mean()), margin, "above", bound)


def check_below(bound: float, measure: str, values: pd.Series, unit: str = "ms") -> BoundCheck:
    """Test whether the mean of `values`, one for each participant, is below `bound`."""
    return check_above(bound, measure, values, unit)._replace(side="below")


class Panel(NamedTuple):
    """The data of one graph."""

    x_label: str
    y_label: str
    lines: Mapping[str, pd.DataFrame]
    """By label. Each has a row for each participant and a column for each point."""
    reference_lines: Mapping[str, float | pd.Series] = {}


class Findings(NamedTuple):
    checks: list[BoundCheck]
    panels: list[Panel]
    remarks: Sequence[str] = ()
    """Further measurements that qualify the verdict."""

    @property
    def holds(self) -> bool:
        return all(check.holds for check in self.checks)


class Replication(NamedTuple):
    """A claim and its analysis. It is registered under the name of the paradigm that it simulates."""

    claim: str
    analyze: Callable[[pd.DataFrame], Findings]
    trial_count: int
    """The number of measured trials of each participant."""
    example_displays: Mapping[str, DisplayFilter] = {}
    """The displays to draw, by title. By default, one from each block."""
    selection: str = "rank"
    with_guided_search: bool = False
    with_gains: bool = False
    """Whether `analyze` needs a column with the gain of each channel."""

    def simulate_trials(self, name: str, seed: int, parameters: Mapping[str, float]) -> pd.DataFrame:
        """Simulate the talk's unmodified model: spike noise only, and RT = mu0 + mu1 * steps.

        Each block begins with practice trials, whose RTs are missing. Without them, beliefs carried over from
        the previous block would make the results depend on the length of the run.
        """
        time_constant = 1 / max(parameters["change_probability"], _MIN_PRACTICE_CHANGE_PROBABILITY)
        practice_count = ceil(_PRACTICE_TIME_CONSTANTS * time_constant)
        displays = PARADIGMS[name].distinct
        min_block_size = displays["block"].value_counts().min() if "block" in displays else len(displays)
        trial_count = self.trial_count + ceil(practice_count * len(displays) / min_block_size)

        settings: dict[str, Any] = {"participants": PARTICIPANT_COUNT, "trials": trial_count, "seed": seed}
        settings |= _NO_RESIDUAL
        if self.selection == "rank":
            settings["priority_noise"] = 0
        settings |= parameters
        if self.with_gains:
            recording = record(name, Observer(selection=self.selection), **settings)
            table = recording.trials
            measures = {"rt": table["rt"], **recording.gains}
        else:
            table = simulate(name, selection=self.selection, **settings)
            measures = {"rt": table["rt"]}

        block_columns = [column for column in ("participant", "block") if column in table]
        is_measured = table.groupby(block_columns).cumcount() >= practice_count
        return table.assign(**{column: values.where(is_measured) for column, values in measures.items()})


class Sweep(NamedTuple):
    """The findings of other replications over the values of one parameter, or over the corners of a range."""

    label: str
    claimed_range: tuple[float, float] | None
    """None for the corners."""
    findings: Mapping[Any, Mapping[str, Findings]]
    """By value or corner, and then by replication."""


class ReplicationResult(NamedTuple):
    """The outcome of one replication, as `egs.replicate` returns it."""

    name: str
    claim: str
    findings: Findings
    parameters: Mapping[str, float]
    recording: Recording
    """A short simulation, from which the example displays are drawn."""
    example_rows: Mapping[str, int]
    """The row of `recording` for each example display, by title."""
    guided_search: Findings | None = None
    sweeps: Sequence[Sweep] = ()

    @property
    def holds(self) -> bool:
        return self.findings.holds

    @property
    def reason(self) -> str:
        """The checks that failed, or "" if the claim holds."""
        return "; ".join(str(check) for check in self.findings.checks if not check.holds)

    def to_dict(self) -> dict[str, object]:
        """Return the verdict and the checks as JSON types."""
        return {
            "name": self.name,
            "claim": self.claim,
            "holds": self.holds,
            "reason": self.reason,
            "checks": [check._asdict() | {"holds": check.holds} for check in self.findings.checks],
            "remarks": list(self.findings.remarks),
            "guided_search_holds": self.guided_search.holds if self.guided_search else None,
        }


def derive_seeds(seed: int, label: str, count: int) -> list[int]:
    """Return seeds for the run named `label`, which do not depend on which other runs are made."""
    return np.random.SeedSequence([seed, *label.encode()]).generate_state(count).tolist()
