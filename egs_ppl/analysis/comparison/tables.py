"""The trial tables of a comparison. Saved fits can differ in the extra columns that they have stored."""

from collections.abc import Mapping

import pandas as pd

from egs_ppl.experiments.table import list_standard_columns
from egs_ppl.fitting.config import FitConfig
from egs_ppl.fitting.result import FitResult
from egs_ppl.fitting.stored_columns import select_stored_columns
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError

_COMPARED_COLUMNS = ["participant", "set_size", "target_present", "rt", "correct"]


def merge_trial_tables(fits: Mapping[str, FitResult]) -> pd.DataFrame:
    """Return the first fit's table, with the extra columns that only the other fits have stored.

    Raises:
        InputError: If the fits are not all fits of the same trials.
    """
    (first_name, first_fit), *other_fits = fits.items()
    trials = first_fit.trials
    for name, fit in other_fits:
        if difference := _describe_difference(first_fit.trials, fit.trials):
            raise InputError(
                f"{first_name} and {name} are fits of different trials ({difference}), "
                "so they cannot be compared."
            )
        new_columns = [column for column in _list_extra_columns(fit.trials) if column not in trials]
        trials = _copy_columns(trials, fit.trials[new_columns])
    return trials


def select_job_columns(
    config: FitConfig, trials: pd.DataFrame, finished_fit: FitResult | None
) -> pd.DataFrame:
    """Return the columns that a saved fit would hold, so that no others reach the store or a worker."""
    if finished_fit is not None:
        trials = _copy_columns(trials, finished_fit.trials[_list_extra_columns(finished_fit.trials)])
        trials.attrs = finished_fit.trials.attrs  # They determine how the trials are encoded.
    if isinstance(config.model, UserModel):  # It can read any column, and its result is never stored.
        return trials
    return select_stored_columns(trials, config.options.get("formulas", ()))


def _describe_difference(first: pd.DataFrame, second: pd.DataFrame) -> str | None:
    if len(first) != len(second):
        return f"{len(first):,} trials against {len(second):,}"
    if first.attrs["rt_range"] != second.attrs["rt_range"]:
        return f"an rt_range of {first.attrs['rt_range']} against {second.attrs['rt_range']}"
    differences = first[_COMPARED_COLUMNS].compare(second[_COMPARED_COLUMNS])
    if differences.empty:
        return None
    column, _ = differences.iloc[0].dropna().index[0]
    return f"their {column} differs in row {differences.index[0] + 1}"


def _list_extra_columns(trials: pd.DataFrame) -> list[str]:
    standard_names = list_standard_columns(trials)
    return [name for name in trials if name not in standard_names]


def _copy_columns(trials: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    result = trials.copy(deep=False)
    for name, column in columns.items():
        result[name] = column
    return result
