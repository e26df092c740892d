"""Convergence diagnostics of labelled draws."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_PARTICIPANT_R_HAT = 1.05
"""Among hundreds of values some exceed 1.01 by chance. This limit still detects a stuck chain."""

_DISAGREEMENT_R_HAT = 1.1
_MIN_GROWTH_FACTOR = 1.3
_ESS_MARGIN = 1.25


def compute_diagnostics(posterior: xr.Dataset) -> pd.DataFrame:
    """Return `ess` (bulk), `ess_tail` and the rank-normalised `r_hat` of each scalar variable."""
    rows = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, variable in posterior.items():
            if variable.ndim == 2:
                draws = variable.to_numpy()
                rows[name] = (
                    float(array_stats.ess(draws, method="bulk")),
                    float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95))),
                    float(array_stats.rhat(draws)),
                )
    return pd.DataFrame(list(rows.values()), list(rows), ["ess", "ess_tail", "r_hat"], dtype=float)


@dataclass(frozen=True)
class Diagnostics:
    """`max_r_hat` and `min_ess` (bulk) cover the population's parameters."""

    max_r_hat: float
    min_ess: float
    divergences: int
    worst_parameter: str
    unsettled_participants: tuple[str, ...]
    """Those with a value whose R-hat exceeds `MAX_PARTICIPANT_R_HAT`."""
    draws: int
    """Per chain."""
    rejected_retries: int = 0
    """Trajectories that diverged, and whose retry with a smaller step failed the reverse check.

    The draws remain valid, but Stan and NumPyro would count these among the divergences.
    """

    @classmethod
    def from_draws(cls, posterior: xr.Dataset, sample_stats: xr.Dataset) -> Self:
        """Diagnose variables of shape (chain, draw) or (chain, draw, participant)."""
        # A constant chain has no R-hat, which must count as a failure.
        table = compute_diagnostics(posterior).fillna({"r_hat": np.inf, "ess": 0})
        unsettled: set[str] = set()
        for variable in posterior.values():
            if variable.ndim == 3:
                r_hats = array_stats.rhat(variable.to_numpy(), chain_axis=0, draw_axis=1)
                participants = variable[variable.dims[2]].to_numpy()
                unsettled.update(map(str, participants[~(r_hats <= MAX_PARTICIPANT_R_HAT)]))
        max_r_hat = float(table["r_hat"].max())
        return cls(
            max_r_hat=max_r_hat,
            min_ess=float(table["ess"].min()),
            divergences=int(sample_stats["diverging"].sum()),
            worst_parameter=str(table["r_hat"].idxmax() if max_r_hat > MAX_R_HAT else table["ess"].idxmin()),
            unsettled_participants=tuple(sorted(unsettled)),
            draws=posterior.sizes["draw"],
            rejected_retries=int(np.sum(sample_stats.get("rejected_retry", 0))),
        )

    @property
    def mixed(self) -> bool:
        return self.max_r_hat <= MAX_R_HAT and self.min_ess >= MIN_ESS and not self.unsettled_participants

    @property
    def converged(self) -> bool:
        return self.mixed and not self.divergences

    @property
    def draws_needed(self) -> float:
        """Per chain, at the current ESS per draw. Infinite if long chains still disagree."""
        if self.max_r_hat > _DISAGREEMENT_R_HAT and self.draws >= MIN_ESS:
            return np.inf
        return self.draws * max(_MIN_GROWTH_FACTOR, _ESS_MARGIN * MIN_ESS / max(self.min_ess, 1))
