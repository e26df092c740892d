"""The top-down gains of Guided Search 2, which are set by rule from a known target and never learned."""

import numpy as np
from jaxtyping import Float

from egs_ppl.core.displays import Stimuli

UNIQUE_FEATURE_GAIN = 2.0


def compute_top_down_gains(stimuli: Stimuli) -> Float[np.ndarray, "channels displays"]:
    """Select, in each dimension, the channel in which the target most exceeds the mean distractor.

    Its gain is 1, or `UNIQUE_FEATURE_GAIN` if no distractor drives it. A dimension in which no channel
    favours the target gets no gain.
    """
    responses = stimuli.responses.mean(1)
    counts = stimuli.counts[1:, None]
    distractor_mean = (counts * responses[1:]).sum(0) / np.maximum(counts.sum(0), 1)
    lead = responses[0] - distractor_mean
    dimensions = np.array(stimuli.dimensions)
    gains = np.zeros_like(lead)
    for dimension in set(dimensions):
        best = np.where((dimensions == dimension)[:, None], lead, -np.inf).argmax(0)[None]
        np.put_along_axis(gains, best, np.take_along_axis(lead, best, 0) > 1e-9, 0)
    return gains * np.where(distractor_mean == 0, UNIQUE_FEATURE_GAIN, 1)
