"""Retest three claims over a range of the model's three free parameters."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from egs_ppl.analysis.replications.claims import BoundCheck, Findings, Replication, Sweep, derive_seeds
from egs_ppl.analysis.replications.measures import MAX_FLAT_SLOPE, compute_slopes, compute_unguided_rt

CLAIM = (
    "asymmetry, conjunction and pop-out priming hold for lambda 0.05 to 0.7, phi + theta 10 to 100 "
    "and phi / theta 1.5 to 4"
)
SWEPT_REPLICATIONS = {
    "asymmetry": {"block": "asymmetry 20 among 0"},
    "conjunction": {"block": "conjunction with red 90"},
    "priming-of-popout": {"block": "priming-of-popout"},
}
"""The replications that are rerun, each with the display to draw."""

_TRIAL_COUNTS = (960, 5_760, 34_560)
"""For each participant. Effect sizes differ a hundredfold, so an inconclusive run is repeated longer."""


class Setting(NamedTuple):
    """The free parameters, with `strength` = phi + theta and `ratio` = phi / theta."""

    change_probability: float
    strength: float
    ratio: float

    def __str__(self) -> str:
        return (
            f"lambda {self.change_probability:g}, phi + theta {self.strength:g}, phi / theta {self.ratio:g}"
        )

    def to_parameters(self) -> dict[str, float]:
        theta = self.strength / (1 + self.ratio)
        return {"change_probability": self.change_probability, "phi": self.strength - theta, "theta": theta}


class _Axis(NamedTuple):
    label: str
    claimed_range: tuple[float, float]
    values: tuple[float, ...]


_AXES = {
    "change_probability": _Axis("lambda", (0.05, 0.7), (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1)),
    "strength": _Axis("phi + theta", (10, 100), (0.3, 2, 10, 35, 100, 500, 5000)),
    "ratio": _Axis("phi / theta", (1.5, 4), (1.01, 1.2, 1.5, 2.5, 4, 10, 50)),
}
"""By field of `Setting`, in its order."""

type FindingsByName = Mapping[str, Findings]


def run_sweeps(
    replications: Mapping[str, Replication], seed: int, parameters: Mapping[str, float]
) -> tuple[Findings, list[Sweep]]:
    """Simulate `SWEPT_REPLICATIONS` at each setting of `evaluate_sweeps`."""
    return evaluate_sweeps(cache(partial(_simulate_setting, replications, seed)), parameters)


def evaluate_sweeps(
    evaluate: Callable[[Setting], FindingsByName], parameters: Mapping[str, float]
) -> tuple[Findings, list[Sweep]]:
    """Vary each parameter with the others as in `parameters`, and then test each corner of the claimed range.

    Returns:
        The findings for the settings within the claimed range, and all the sweeps.
    """
    phi = parameters["phi"]
    theta = parameters["theta"]
    center = Setting(parameters["change_probability"], phi + theta, phi / theta)
    sweeps = []
    settings: list[Setting] = []
    for field, axis in _AXES.items():
        varied = {value: center._replace(**{field: value}) for value in axis.values}
        findings = {value: evaluate(setting) for value, setting in varied.items()}
        sweeps.append(Sweep(axis.label, axis.claimed_range, findings))
        settings += varied.values()
    corners = [Setting(*values) for values in product(*(axis.claimed_range for axis in _AXES.values()))]
    corner_label = ", ".join(axis.label for axis in _AXES.values())
    sweeps.append(Sweep(corner_label, None, {corner: evaluate(corner) for corner in corners}))

    claimed = {setting: evaluate(setting) for setting in [*settings, *corners] if _is_claimed(setting)}
    checks = [check for name in SWEPT_REPLICATIONS for check in _select_weakest_checks(name, claimed)]
    return Findings(checks, [], _explain_conjunction_failures(claimed)), sweeps


def _is_claimed(setting: Setting) -> bool:
    ranges = [axis.claimed_range for axis in _AXES.values()]
    return all(lower <= value <= upper for value, (lower, upper) in zip(setting, ranges, strict=True))


def _simulate_setting(replications: Mapping[str, Replication], seed: int, setting: Setting) -> FindingsByName:
    trial_counts = _TRIAL_COUNTS if _is_claimed(setting) else _TRIAL_COUNTS[:-1]
    return {
        name: _simulate_until_conclusive(name, replications[name], setting, trial_counts, seed)
        for name in SWEPT_REPLICATIONS
    }


def _simulate_until_conclusive(
    name: str, replication: Replication, setting: Setting, trial_counts: Sequence[int], seed: int
) -> Findings:
    run_seeds = derive_seeds(seed, f"{name} {setting}", len(trial_counts))
    for trial_count, run_seed in zip(trial_counts, run_seeds, strict=True):
        resized = replication._replace(trial_count=trial_count)
        findings = replication.analyze(resized.simulate_trials(name, run_seed, setting.to_parameters()))
        is_refuted = any(not check.holds and not check.is_inconclusive for check in findings.checks)
        if findings.holds or is_refuted:
            break
    return findings


def _select_weakest_checks(name: str, settings: Mapping[Setting, FindingsByName]) -> list[BoundCheck]:
    """Return every check that fails at any setting or, if none fails, the smallest main effect."""
    checks_by_setting = [
        [check._replace(measure=f"{name} at {setting}: {check.measure}") for check in findings[name].checks]
        for setting, findings in settings.items()
    ]
    if failed := [check for checks in checks_by_setting for check in checks if not check.holds]:
        return failed
    return [min((checks[0] for checks in checks_by_setting), key=lambda check: check.estimate)]


def _explain_conjunction_failures(settings: Mapping[Setting, FindingsByName]) -> list[str]:
    """The claim needs a slope between flat and unguided, and the learner can produce either extreme."""
    remarks = []
    for setting, findings in settings.items():
        if findings["conjunction"].holds:
            continue
        curve = findings["conjunction"].panels[0].lines["with red 90"]
        slope = compute_slopes(curve).mean()
        unguided_slope = compute_slopes(compute_unguided_rt(curve).to_frame().T).item()
        if slope < MAX_FLAT_SLOPE:
            cause = "so much is learned that"
        elif slope > unguided_slope:
            cause = "too little is learned to guide search, and"
        else:
            continue
        remarks.append(
            f"At {setting}, {cause} the conjunction with red 90 takes {slope:z.1f} ms/item "
            f"(unguided: {unguided_slope:.1f})."
        )
    return remarks
