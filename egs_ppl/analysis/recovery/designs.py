"""Enlarge or reduce a design, to find how precision depends on its size."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.experiments.table import MAX_ROWS
from egs_ppl.utils.errors import InputError, validate_integer


class DesignSize(NamedTuple):
    participant_count: int
    trial_count: int
    """For each participant."""

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        participant_count = table["participant"].nunique()
        return cls(participant_count, round(len(table) / participant_count))


def list_default_sizes(size: DesignSize) -> list[DesignSize]:
    """Return half and twice the trials, and twice the participants but at least 4."""
    return [
        size._replace(trial_count=size.trial_count // 2),
        size._replace(trial_count=2 * size.trial_count),
        size._replace(participant_count=max(2 * size.participant_count, 4)),
    ]


def resize_design(table: pd.DataFrame, size: DesignSize) -> pd.DataFrame:
    """Return a design of `size` that reuses the participants, and truncates or repeats their trials.

    Each repetition of a participant's trials gets new sessions.
    """
    participant_count, trial_count = size
    validate_integer("The participant count of a size", participant_count, 1)
    validate_integer("The trial count of a size", trial_count, 10)
    if participant_count * trial_count > MAX_ROWS:
        raise InputError(
            f"{participant_count:,} x {trial_count:,} trials are more than the limit of {MAX_ROWS:,}."
        )
    templates = [rows for _, rows in sort_by_session(table).groupby("participant", sort=False)]
    participant_tables = []
    for index in range(participant_count):
        template = templates[index % len(templates)]
        repetitions, row_indices = np.divmod(np.arange(trial_count), len(template))
        session_indices, _ = pd.factorize(template["session"])
        sessions = repetitions * len(template) + session_indices[row_indices]
        rows = template.iloc[row_indices].assign(participant=f"sim{index + 1}", session=sessions.astype(str))
        if "trial" in rows:
            rows = rows.assign(trial=np.arange(1, trial_count + 1))
        participant_tables.append(rows)
    return read_trials(pd.concat(participant_tables, ignore_index=True), require_rt=False)
