"""Encode what a table's participants saw, apart from their responses and from any formulas."""

from typing import Any

import numpy as np
import pandas as pd

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.history import encode_history
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.experiments.sessions import find_session_starts


def encode_displays(
    table: pd.DataFrame,
    structure: ModelStructure,
    rt_range: tuple[float, float],
    fitted: pd.DataFrame | None = None,
) -> Displays:
    """Return host arrays in which every trial is observed and correct, with an RT within `rt_range`.

    Args:
        table: Sorted by session.
        structure: Determines which history terms and features are encoded.
        rt_range: In ms.
        fitted: The table on which practice is centred. By default, `table`.
    """
    stimuli, display_index = find_distinct_stimuli(table, structure.design)
    participant, participants = pd.factorize(table["participant"])
    counts = stimuli.counts.take(display_index, -1)
    arrays: dict[str, Any] = {
        "display_index": display_index.astype(np.int32),
        "counts": counts,
        "is_present": counts[0] > 0,
        "set_size": counts.sum(0),
        "starts_session": find_session_starts(table),
        "observed_mask": np.ones(len(table), bool),
        "threshold_mask": counts[0] > 0,
        "rt": np.full(len(table), np.mean(rt_range)),
        "correct": np.ones(len(table), bool),
        "history": encode_history(table, structure, table if fitted is None else fitted),
    }
    max_set_size = int(table["set_size"].max())
    trials = Trials(
        **arrays, covariates=(), structure=structure, max_set_size=max_set_size, rt_range=rt_range
    )
    return Displays(trials, participant.astype(np.int32), stimuli, (), len(participants))
