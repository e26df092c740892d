"""`Fit.convergence`: the diagnostics of a fit, and advice for one that cannot be reported."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, isfinite, nan
from typing import Any, ClassVar, Self

import xarray as xr

from egs_ppl.mcmc.convergence import Diagnostics
from egs_ppl.mcmc.pareto import get_pareto_k_limit

_MAX_LISTED_PARTICIPANT_COUNT = 10


@dataclass(frozen=True)
class Convergence(Diagnostics):
    """The diagnostics of an MCMC fit."""

    @property
    def verdict(self) -> str:
        """One paragraph with the diagnostics and, if the fit has not converged, what to do."""
        figures = (
            f"R-hat at most {self.max_r_hat:.3f}, ESS at least {self.min_ess:,.0f}, "
            f"divergences: {self.divergences}."
        )
        if self.rejected_retries:
            figures += f" Divergent trajectories whose retry was rejected: {self.rejected_retries}."
        if self.converged:
            return f"Converged. {figures}"
        advice = [f"Not converged, so do not report these estimates. {figures}"]
        if self.divergences:
            advice.append(
                "Divergences mean that the data hardly constrain some parameter. Fix or share one whose "
                "posterior is close to its prior, as in --prior prior_bias=0.43 or "
                "--prior prior_strength_spread=0."
            )
        if not self.mixed and isfinite(self.draws_needed):
            suggested_count = 100 * ceil(self.draws_needed / 100)
            advice.append(f"{self.worst_parameter} needs more draws: try --draws {suggested_count}.")
        elif not self.mixed:
            advice.append(
                f"The chains disagree about {self.worst_parameter}, and more draws will not fix that. "
                "The trace plots in the report show the modes; a narrower prior can exclude one."
            )
        if self.unsettled_participants:
            listed = self.unsettled_participants[:_MAX_LISTED_PARTICIPANT_COUNT]
            advice.append(f"Look at the RTs of: {', '.join(listed)}.")
        return " ".join(advice)


@dataclass(frozen=True)
class Approximation:
    """Replaces `Convergence` in a Laplace fit, which has no chains."""

    pareto_k: float
    """Of the importance ratios. Up to `pareto_k_limit`, the approximation is close to the whole posterior."""
    pareto_k_limit: float
    largest_shift: float
    """An estimate of the largest error in a population mean, in posterior SDs."""
    worst_parameter: str

    converged: ClassVar[bool] = False
    max_r_hat: ClassVar[float] = nan
    min_ess: ClassVar[float] = nan
    divergences: ClassVar[int] = 0

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], posterior: xr.Dataset) -> Self:
        draw_count = settings.get("diagnostic_draws", posterior.sizes["chain"] * posterior.sizes["draw"])
        limit = get_pareto_k_limit(draw_count)
        return cls(settings["pareto_k"], limit, settings["largest_shift"], settings["worst_parameter"])

    @property
    def verdict(self) -> str:
        closeness = "close to" if self.pareto_k <= self.pareto_k_limit else "not close to"
        return (
            f"Approximate (Laplace), so fit by MCMC before reporting it. Its shape is {closeness} the "
            f"posterior's (Pareto k {self.pareto_k:.2f}; the limit is {self.pareto_k_limit:.2f}), "
            "and its means are off by up to about "
            f"{self.largest_shift:.1f} posterior SDs, most for {self.worst_parameter}."
        )
