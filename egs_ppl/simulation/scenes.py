"""Displays as they are shown: each item in its own cell, with its contrast and its spikes.

Nothing here depends on earlier trials, so a batch of trials is sampled at once.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from egs_ppl.core.displays import Stimuli
from egs_ppl.equations.frontend.contrast import enhance_contrast
from egs_ppl.equations.frontend.layouts import (
    compute_contrast_normalizer,
    compute_layout_contrast,
    compute_neighbour_weights,
    get_grid_side,
)
from egs_ppl.execution.compilation import compile_function, materialize
from egs_ppl.simulation.batches import split_into_batches
from egs_ppl.simulation.spikes import sample_spike_proportions

_BATCH_ELEMENT_COUNT = 2**17
"""Of items times channels times trials. A batch then stays in the processor's cache."""
_MIN_BATCH_SIZE = 64
_MAX_BATCH_SIZE = 4096
_PREFETCH_COUNT = 4


class Scenes(NamedTuple):
    """Item 0 is the target, whether or not it is shown."""

    kind: Int[Array, "items trials"]
    variant: Int[Array, "items trials"]
    is_shown: Bool[Array, "items trials"]
    cell: Int[Array, "items trials"]
    """The row-major index in the grid."""
    responses: Float[Array, "items channels trials"]
    contrast: Float[Array, "items channels trials"]
    activity: Float[Array, "items channels trials"]
    """f, the proportion of intervals with a spike."""
    noise: Float[Array, "items trials"]
    """Standard Gaussian."""


def get_scene_side(stimuli: Stimuli) -> int:
    """Return the number of cells along one side of the grid."""
    return get_grid_side(int(stimuli.counts.sum(0).max()))


def sample_scenes(
    generator: np.random.Generator, stimuli: Stimuli, display_index: Int[np.ndarray, " trials"]
) -> Iterator[tuple[Int[np.ndarray, " batch"], Scenes]]:
    """Yield the trial indices and the scenes of each batch. The last batch is padded."""
    item_count = 1 + int(stimuli.counts[1:].sum(0).max())
    channel_count = len(stimuli.channels)
    batch_size = 2 ** int(np.log2(_BATCH_ELEMENT_COUNT / (item_count * channel_count)))
    batch_size = int(np.clip(batch_size, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE))
    responses = stimuli.responses.astype(np.float32)
    counts = stimuli.counts.astype(np.int32)
    side = get_scene_side(stimuli)
    # One random number for each channel, the cell, the noise and any variant.
    number_count = channel_count + (3 if responses.shape[1] > 1 else 2)

    def sample_batch(rows: np.ndarray, batch_generator: np.random.Generator) -> tuple[np.ndarray, Scenes]:
        bits = batch_generator.bit_generator.random_raw((number_count, item_count, batch_size // 2))
        arrays = (
            bits.view(np.uint32),
            responses.take(display_index[rows], -1),
            counts.take(display_index[rows], -1),
        )
        with jax.enable_x64(False):  # A thread does not inherit the setting, and each value compiles again.
            return rows, jax.block_until_ready(compile_function(_build_scenes)(side, *arrays))

    batches = (
        (rows, np.random.default_rng(generator.integers(2**63)))
        for rows in split_into_batches(len(display_index), batch_size)
    )
    # The first batch runs here, so that only one thread compiles.
    yield sample_batch(*next(batches))
    with ThreadPoolExecutor(_PREFETCH_COUNT) as pool:
        pending = deque(pool.submit(sample_batch, *batch) for batch in islice(batches, _PREFETCH_COUNT))
        while pending:
            pending.extend(pool.submit(sample_batch, *batch) for batch in islice(batches, 1))
            yield pending.popleft().result()


def _build_scenes(
    side: int,
    bits: UInt32[Array, "numbers items trials"],
    responses: Float[Array, "kinds variants channels trials"],
    counts: Int[Array, "kinds trials"],
) -> Scenes:
    kind_count, variant_count, channel_count, _ = responses.shape
    uniform = ((bits >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) / 2**23
    item = jax.lax.broadcasted_iota(jnp.int32, bits.shape[1:], 0)
    kind_ends = accumulate(jnp.unstack(counts[1:]), initial=jnp.ones_like(counts[0]))
    kind = sum(((item >= end[None]).astype(jnp.int32) for end in kind_ends), jnp.zeros_like(item))
    is_shown = jnp.where(item == 0, counts[:1] > 0, kind < kind_count)
    variant = (uniform[-1] * variant_count).astype(jnp.int32)
    appearance = materialize(kind * variant_count + variant)[:, None]
    by_appearance = responses.reshape(-1, *responses.shape[2:])
    selected = [jnp.where(appearance == index, x[None], 0) for index, x in enumerate(by_appearance)]
    item_responses = sum(selected[1:], selected[0])
    cell = _sample_distinct_cells(uniform[channel_count], side**2)
    weights = materialize(compute_neighbour_weights(cell, is_shown, side))
    normalizer = materialize(compute_contrast_normalizer(weights))
    contrast = compute_layout_contrast(item_responses, weights, normalizer)
    rate = materialize(enhance_contrast(item_responses, contrast))
    activity = sample_spike_proportions(rate, uniform[:channel_count].swapaxes(0, 1))
    noise = 2**0.5 * jax.lax.erf_inv(2 * uniform[channel_count + 1] - 1)
    return Scenes(kind, variant, is_shown, cell, item_responses, contrast, activity, noise)


def _sample_distinct_cells(
    uniform: Float[Array, "items trials"], cell_count: int
) -> Int[Array, "items trials"]:
    """Item i takes one of the cell_count - i free cells. Decoding them from the last needs no sort."""
    item = jax.lax.broadcasted_iota(jnp.int32, uniform[:cell_count].shape, 0)
    choice = (uniform[:cell_count] * (cell_count - item).astype(uniform.dtype)).astype(jnp.int32)

    def skip_occupied(cell: Array, earlier: tuple[Array, Array]) -> tuple[Array, None]:
        earlier_item, occupied = earlier
        return cell + ((item > earlier_item) & (cell >= occupied[None])), None

    cell, _ = jax.lax.scan(skip_occupied, choice, (item[:, 0], choice), reverse=True)
    # A full grid of distractors needs the cell of the absent target too.
    return jnp.concatenate([cell, cell[: len(uniform) - len(cell)]])
