"""The features of the items and the design of the displays, for the fitted front end and the race model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float


class Dimension(NamedTuple):
    """A feature dimension: either categorical, with `levels`, or an angle, with a `period` in degrees."""

    name: str
    levels: tuple[str, ...] = ()
    period: float = 0.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ItemFeatures:
    """The features of each kind of item in each distinct display."""

    dimensions: tuple[Dimension, ...] = field(metadata={"static": True})
    values: tuple[Float[np.ndarray, "kinds variants #levels displays"], ...]
    """For each dimension, a one-hot vector of the level, or the angle in radians of a full period."""


class LevelPair(NamedTuple):
    dimension: str
    first: str
    second: str


@dataclass(frozen=True)
class DisplayDesign:
    """What the displays can inform. It is determined by the displays alone, never by the responses."""

    angle_dimensions: tuple[str, ...] = ()
    """Those with a fitted tuning width. An angle with few values and no spread counts as categorical."""
    similarity_pairs: tuple[LevelPair, ...] = ()
    """The pairs of levels with a fitted similarity."""
    bottom_up_dimensions: tuple[str, ...] = ()
    """Those in which the target's lead in contrast varies."""
    features_vary: bool = False
    """Whether the features of any kind of item differ between trials."""
    target_dimension_varies: bool = False
    set_size_varies: bool = False
    has_lone_targets: bool = False
    singleton_kind: int | None = None
    """The index of a kind of distractor that never has more than one item, beside a kind that does."""
    has_singleton_locations: bool = False
    has_neighbours: bool = False
    """Whether the locations have coordinates."""
