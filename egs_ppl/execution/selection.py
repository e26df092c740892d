"""Choose the execution strategy for the device."""

import jax
import numpy as np
from jaxtyping import Bool, Int

from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.row_scan import RowScanStrategy
from egs_ppl.execution.strategy import ExecutionStrategy


def select_strategy(
    participant: Int[np.ndarray, " trials"],
    participant_count: int,
    starts_session: Bool[np.ndarray, " trials"],
    whole_sessions: bool,
) -> ExecutionStrategy:
    """Return the faster strategy on JAX's default device. The arguments are those of `assign_lanes`."""
    if jax.default_backend() == "cpu":
        return RowScanStrategy.from_trials(participant, participant_count, starts_session, whole_sessions)
    return BatchStrategy(jax.device_put(participant), participant_count)
