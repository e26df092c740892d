"""The arrays that a model takes.

Items of a display that have the same features form a kind, and kind 0 is the target. A kind whose orientation
or hue is spread has several equally likely variants; any other has one.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from egs_ppl.core.items import ItemFeatures
from egs_ppl.core.structure import ModelStructure

type Numeric = Array | np.ndarray
"""An array on the device or on the host."""

type ByKind = Float[Array, "kinds trials"]

type Series = Float[Array, "terms trials"]
"""A function of one decay constant on each trial; see `equations.learning.series`."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Stimuli:
    """The distinct displays of an experiment, before contrast enhancement."""

    channels: tuple[str, ...] = field(metadata={"static": True})
    """The name of each channel, as "dimension: name"."""
    responses: Float[np.ndarray, "kinds variants channels displays"]
    """The response of each channel to an item in isolation."""
    counts: Float[np.ndarray, "kinds displays"]
    share_moments: Float[np.ndarray, "3 displays"]
    """From `equations.frontend.layouts.compute_share_moments`."""
    features: ItemFeatures | None = None
    """Present if the structure has a `design`."""

    @property
    def dimensions(self) -> list[str]:
        """The dimension of each channel."""
        return [channel.partition(": ")[0] for channel in self.channels]

    @property
    def is_guided(self) -> bool:
        """Whether any target differs from a distractor that is shown with it."""
        differs = (self.responses[1:] != self.responses[:1]).any((1, 2))
        is_shown = self.counts[1:] * self.counts[:1] > 0
        return bool((differs & is_shown).any())


class LocationTraces(NamedTuple):
    """Leaky sums of one kind of event, at an item's own location and at its neighbours.

    The items are the target and any singleton. See `equations.learning.location_map`.
    """

    fast: Float[Numeric, "terms reaches items trials"]
    slow: Float[Numeric, "reaches items trials"]


class History(NamedTuple):
    """Regressors for the history that is not about features. Those of a term that is not in use are None."""

    location_log_odds: Series | None = None
    """From `equations.learning.locations`."""
    response_switches: Series | None = None
    """A leaky sum over earlier trials: 1/2 for each whose correct response differed, and -1/2 otherwise."""
    log2_trial_count: Float[Array, " trials"] | None = None
    """Of the participant's earlier trials, minus its mean."""
    log2_session_trial_count: Float[Array, " trials"] | None = None
    """Of the session's earlier trials, minus its mean."""
    session_contrasts: tuple[Float[Array, " trials"], ...] = ()
    """Of a participant's second session with the first, of the third with those two, and so on."""
    target_dimensions: dict[str, Series] = {}  # noqa: RUF012
    """For the race model, by dimension; see `equations.attention.priority`."""
    location_traces: dict[str, LocationTraces] = {}  # noqa: RUF012
    """For the race model, by the item whose locations they record."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Trials:
    """The arrays whose last axis is the trials. Each session is contiguous, in the order run."""

    display_index: Int[Array, " trials"]
    """Into the last axis of `Stimuli`."""
    counts: ByKind
    """The likelihood is computed in the precision of this array."""
    is_present: Bool[Array, " trials"]
    set_size: Float[Array, " trials"]
    starts_session: Bool[Array, " trials"]
    observed_mask: Bool[Array, " trials"]
    """Whether the answer and the RT count in the likelihood. Every trial updates the learner."""
    threshold_mask: Bool[Array, " trials"]
    """The target-present trials on which each participant's stopping threshold is set."""
    rt: Float[Array, " trials"]
    """In ms. Where `observed_mask` is false, an arbitrary value within `rt_range`."""
    correct: Bool[Array, " trials"]
    history: History
    covariates: tuple[Float[Array, " trials"], ...]
    """For each effect of a formula, its column minus the participant's mean."""

    structure: ModelStructure = field(metadata={"static": True})
    max_set_size: int = field(metadata={"static": True})
    rt_range: tuple[float, float] = field(metadata={"static": True})

    inputs: PyTree[Float[Array, "... trials"]] = None
    """What one model precomputes for each trial, in `TrialModel.compute_inputs`."""
    surrogate: PyTree[Array] = None
    """A `SurrogateFilter`, which an exact learner then runs in place of its own filter."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Displays:
    """A whole experiment, as `egs.encode` returns it."""

    trials: Trials
    participant: Int[Array, " trials"]
    stimuli: Stimuli | None
    """None once a model has precomputed all that it needs from them."""
    covariate_means: tuple[Float[Array, " participants"], ...]
    """For each effect of a formula, the participant's mean of its column, minus the mean of those means."""
    participant_count: int = field(metadata={"static": True})

    @property
    def structure(self) -> ModelStructure:
        return self.trials.structure
