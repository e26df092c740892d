"""Convert a trial table to the arrays that a model takes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from egs_ppl.core.displays import Displays
from egs_ppl.core.structure import MAX_SMALL_SET_SIZE, ModelStructure
from egs_ppl.encoding.displays import encode_displays
from egs_ppl.encoding.formulas import read_formulas
from egs_ppl.encoding.history import count_sessions, select_history_terms
from egs_ppl.encoding.items import describe_displays
from egs_ppl.encoding.reference_trials import IS_REFERENCE, SETS_THRESHOLD, append_reference_trials
from egs_ppl.encoding.stimuli import find_distinct_displays, find_distinct_stimuli, inherit_encoding
from egs_ppl.experiments.rt_limits import compute_rt_limits, detect_truncated_bounds
from egs_ppl.experiments.sessions import find_session_starts, sort_by_session
from egs_ppl.experiments.table import exclusions, is_detection, list_dimensions
from egs_ppl.utils.errors import InputError

_MAX_BLOCKED_CHANGE_RATE = 0.02


class Encoder:
    """Determines a model's structure from one table, and encodes that table or a new one consistently.

    Args:
        trials: The table to be fitted.
        formulas: As `egs.fit` takes them, and likewise `history` and `errors`.
        held_out: Rows whose RTs have no part in choosing the RT limits.
        describes_displays: Whether to encode what the race model and the fitted front end need.

    Attributes:
        trials: The table, sorted by session. Its index holds the original row numbers.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        formulas: str | Iterable[str] = (),
        history: Iterable[str] | None = None,
        errors: bool | None = None,
        held_out: Bool[np.ndarray, " trials"] | None = None,
        describes_displays: bool = False,
    ) -> None:
        self.trials = sort_by_session(trials)
        self.participants = pd.Index(self.trials["participant"].unique())
        self.formulas = read_formulas(formulas, self.trials)
        if errors not in (None, True, False):
            raise InputError(f"errors must be True or False, not {errors!r}.")
        if is_detection(trials) and errors is not None and not errors:
            raise InputError(
                "Where targets can be absent, errors are always fitted: misses set the threshold."
            )
        observed = trials if held_out is None else trials[~held_out]
        self.rt_range = compute_rt_limits(observed)
        history = select_history_terms(self.trials, history)
        design = None
        if describes_displays:
            design = describe_displays(
                self.trials, find_distinct_displays(self.trials)[0], "location" in history
            )
        self.stimuli, _ = find_distinct_stimuli(self.trials, design)
        self.structure = ModelStructure(
            is_guided=self.stimuli.is_guided,
            is_blocked=_is_blocked(self.trials),
            has_large_displays=bool(trials["set_size"].max() > MAX_SMALL_SET_SIZE),
            is_detection=is_detection(trials),
            has_errors=is_detection(trials) or bool(errors),
            is_truncated=detect_truncated_bounds(observed, self.rt_range),
            history=history,
            session_count=count_sessions(trials) if "session" in history else 1,
            effects=tuple(effect for formula in self.formulas for effect in formula.effects),
            varying_parameters=tuple(
                formula.parameter for formula in self.formulas if formula.has_participant_intercept
            ),
            design=design,
        )
        self._covariate_means = self._compute_covariates(self.trials).groupby(level=0, sort=False).mean()

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that recreate this encoder."""
        formulas = [formula.text for formula in self.formulas]
        return {
            "formulas": formulas,
            "history": list(self.structure.history),
            "errors": self.structure.has_errors,
        }

    @property
    def centre(self) -> Float[np.ndarray, " effects"]:
        """The covariates at which a parameter has the population's value: the participants' average."""
        return self._covariate_means.mean().to_numpy()

    def list_participants(self, trials: pd.DataFrame) -> pd.Index:
        """Return the participants in index order: those in `trials`, then the other fitted ones."""
        return pd.Index(trials["participant"].unique()).union(self.participants, sort=False)

    def add_reference_trials(self, new: pd.DataFrame) -> pd.DataFrame:
        """Check that the model applies to `new`, and return the table to encode for predicting it."""
        new = inherit_encoding(new, self.trials)
        if is_detection(new) and not self.structure.is_detection:
            raise InputError("The fitted trials all had a target, so the fit cannot predict an absent one.")
        if not self.structure.is_guided and find_distinct_stimuli(new)[0].is_guided:
            raise InputError("No feature guided the fitted trials, so the fit cannot predict ones that do.")
        self._compute_covariates(new)  # Reports a missing predictor in terms of the user's table.
        return append_reference_trials(new, self.trials)

    def encode(self, new: pd.DataFrame | None = None) -> Displays:
        """Return host arrays in float64, of the fitted trials or of a table from `add_reference_trials`."""
        table = self.trials if new is None else new
        validate_targets(table)
        displays = encode_displays(table, self.structure, self.rt_range, self.trials)
        participants = self.list_participants(table)
        covariates = self._compute_covariates(table)
        # A participant's fitted value is that at their mean in the fitted trials.
        means = self._covariate_means.reindex(participants).combine_first(covariates.groupby(level=0).mean())
        covariate_means = means.loc[participants].to_numpy()
        observed_mask = self._get_observed_mask(new)
        rt = table["rt"].to_numpy(float)
        has_rt = observed_mask & np.isfinite(rt)
        arrays: dict[str, Any] = {
            "observed_mask": observed_mask,
            "rt": np.where(has_rt, rt, np.median(rt[has_rt]) if has_rt.any() else displays.trials.rt),
            "correct": table["correct"].to_numpy(),
            "covariates": tuple((covariates.to_numpy() - covariate_means[displays.participant]).T),
        }
        if new is not None:
            arrays["threshold_mask"] = displays.trials.is_present & new[SETS_THRESHOLD].to_numpy()
        return replace(
            displays,
            trials=replace(displays.trials, **arrays),
            covariate_means=tuple((covariate_means - self.centre).T),
            participant_count=len(participants),
        )

    def _get_observed_mask(self, new: pd.DataFrame | None) -> Bool[np.ndarray, " trials"]:
        if new is not None:
            return ~new[IS_REFERENCE].to_numpy()
        if self.trials["rt"].isna().all():
            return np.ones(len(self.trials), bool)
        return (exclusions(self.trials, self.structure.has_errors) == "").to_numpy()

    def _compute_covariates(self, trials: pd.DataFrame) -> pd.DataFrame:
        columns = [column for formula in self.formulas for column in formula.compute_covariates(trials)]
        return pd.DataFrame(dict(enumerate(columns)), trials["participant"].to_numpy(), dtype=float)


def validate_targets(trials: pd.DataFrame) -> None:
    """Raise `InputError` if a participant has no target-present trial."""
    has_target = trials.groupby("participant")["target_present"].any()
    if not has_target.all():
        raise InputError(
            f"Participant {has_target.idxmin()!r} has no target to miss, and the stopping threshold is "
            "set by the misses."
        )


def _is_blocked(trials: pd.DataFrame) -> bool:
    features = [f"target_{name}" for name in list_dimensions(trials)]
    if not features:
        return True
    present = trials[trials["target_present"]]
    target = present.groupby(features, dropna=False).ngroup().to_numpy()
    changes = (target != np.roll(target, 1)) & ~find_session_starts(present)
    return bool(changes.sum() < _MAX_BLOCKED_CHANGE_RATE * len(present))
