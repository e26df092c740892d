"""Cross-validation schemes. The display of a held-out trial still updates the learner."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool

from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.utils.errors import InputError

_TRAINING_FRACTION = 0.75
_MAX_FOLD_COUNT = 5

type HeldOutMask = Bool[np.ndarray, " trials"]


class Scheme(NamedTuple):
    title: str
    build_folds: Callable[[pd.DataFrame], list[HeldOutMask]]
    """Returns one mask for each fit, true on the rows whose answers and RTs that fit does not observe."""


def _hold_out_later_trials(trials: pd.DataFrame) -> list[HeldOutMask]:
    by_participant = sort_by_session(trials).groupby("participant")["rt"]
    is_later = by_participant.cumcount() >= _TRAINING_FRACTION * by_participant.transform("size")
    return [is_later.sort_index().to_numpy()]


def _hold_out_alternate_blocks(trials: pd.DataFrame) -> list[HeldOutMask]:
    if "block" not in trials or trials["block"].nunique() < 2:
        raise InputError("Predicting blocks needs a column block with two values or more.")
    by_session = trials.groupby(["participant", "session"])["block"]
    block_indices = by_session.transform(lambda blocks: pd.factorize(blocks)[0])
    is_odd = block_indices.to_numpy(int) % 2 == 1
    if not is_odd.any():
        raise InputError("Predicting blocks needs a session with two blocks or more.")
    return [is_odd, ~is_odd]


def _hold_out_participants(trials: pd.DataFrame) -> list[HeldOutMask]:
    participant_indices, names = pd.factorize(trials["participant"])
    if len(names) < 3:
        raise InputError(f"Predicting participants needs three or more of them, not {len(names)}.")
    fold_count = min(len(names), _MAX_FOLD_COUNT)
    return [participant_indices % fold_count == fold_index for fold_index in range(fold_count)]


SCHEMES = {
    "later": Scheme(
        "each participant's last quarter of trials, from the earlier ones", _hold_out_later_trials
    ),
    "blocks": Scheme("odd blocks from even ones, and the reverse", _hold_out_alternate_blocks),
    "participants": Scheme(
        f"held-out participants, in up to {_MAX_FOLD_COUNT} folds", _hold_out_participants
    ),
}
