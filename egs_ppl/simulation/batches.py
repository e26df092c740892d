"""Simulate in batches of one size, so that memory is bounded and runs of any length share a compilation."""

from collections.abc import Iterable, Iterator

import jax
import numpy as np
from jaxtyping import Int, PyTree


def split_into_batches(trial_count: int, batch_size: int) -> Iterator[Int[np.ndarray, " batch_size"]]:
    """Yield trial indices. The last trial is repeated to fill the last batch."""
    for first in range(0, trial_count, batch_size):
        yield np.minimum(np.arange(first, first + batch_size), trial_count - 1)


def concatenate_batches(batches: Iterable[PyTree], trial_count: int) -> PyTree:
    """Join results along their last axis into host arrays, without the padding."""
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1)[..., :trial_count], *batches)
