"""Simulate Guided Search 2. It has the observer's front end and rank rule, but sets its gains by rule.

priority = bottom_up * sum_i r_i contrast_i + sum_dimensions gain r_best + noise
"""

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from egs_ppl.core.displays import Stimuli
from egs_ppl.equations.attention.rank import RankRule
from egs_ppl.equations.attention.top_down_gains import compute_top_down_gains
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.scenes import Scenes, sample_scenes

BOTTOM_UP_WEIGHT = 4.0
NOISE_SD = 1.2


def simulate_guided_search_ranks(
    generator: np.random.Generator, stimuli: Stimuli, display_index: Int[np.ndarray, " trials"]
) -> Float[np.ndarray, " trials"]:
    """Return the target's rank on each trial."""
    gains = compute_top_down_gains(stimuli).astype(np.float32)
    batches = sample_scenes(generator, stimuli, display_index)
    ranks = (_compute_ranks(scenes, gains[:, display_index[rows]]) for rows, scenes in batches)
    return concatenate_batches(ranks, len(display_index))


@jax.jit
def _compute_ranks(scenes: Scenes, gains: Float[Array, "channels trials"]) -> Float[Array, " trials"]:
    activation = (scenes.responses * (BOTTOM_UP_WEIGHT * scenes.contrast + gains[None])).sum(1)
    return RankRule().count_steps(activation + NOISE_SD * scenes.noise, scenes.is_shown, {})
