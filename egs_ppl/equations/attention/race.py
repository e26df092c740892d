"""The race: items are selected in proportion to their weights, without replacement, against a quit unit.

A plain distractor has weight 1. After k rejections the quit unit has weight k * quit_increment.
"""

from functools import cache, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from egs_ppl.core.search import OutcomeProbabilities
from egs_ppl.core.special import clip_rounding_error

type ByTrial = Float[Array, " trials"]
type ByGroup = Float[Array, "groups trials"]

_MIN_WEIGHT = 1e-10
_GROUP_STARTS = (1, 2, 3, 5, 8, 13, 21, 33, 51, 81)
"""In steps. A group's own SD is then below that which the time for each item adds."""
_MIN_GROUP_PROBABILITY = 1e-12


class Singleton(NamedTuple):
    weight: ByTrial
    number: ByTrial
    """0 or 1."""


class RaceWeights(NamedTuple):
    target: ByTrial
    """0 if the target is absent."""
    plain_count: ByTrial
    quit_increment: ByTrial | None = None
    """None if the search never quits."""
    singleton: Singleton | None = None
    """None in an experiment without singletons."""


class GroupedSteps(NamedTuple):
    """E[(steps - first)^m; group and decision] for m = 0, 1 and 2. A group starts at `first` steps."""

    first: Float[Array, "groups 1"]
    found: Float[Array, "3 groups trials"]
    abandoned: Float[Array, "3 groups trials"] | None

    @property
    def probabilities(self) -> OutcomeProbabilities:
        return OutcomeProbabilities(self.found[0], None if self.abandoned is None else self.abandoned[0])

    def compute_moments(self, found_weight: ByTrial | float) -> tuple[ByGroup, ByGroup]:
        """Return the mean and variance of the steps in each group, given an answer.

        `found_weight` is P(answer | found), and its complement is P(answer | abandoned).
        """
        sums = self.found
        if self.abandoned is not None:
            sums = found_weight * self.found + (1 - found_weight) * self.abandoned
        probability, total, squares = jnp.unstack(sums)
        normalizer = 1 / (probability + _MIN_GROUP_PROBABILITY)
        mean = total * normalizer
        return self.first + mean, clip_rounding_error(squares * normalizer - mean**2)


def run_race(weights: RaceWeights, max_set_size: int) -> OutcomeProbabilities:
    """Return the probability that the search ends after identifying 1, 2, ... `max_set_size` items.

    The recurrence over the number of rejections is exact. It has one state without the singleton, and one in
    which the singleton remains.
    """
    target, plain_count, quit_increment, singleton = weights
    distractor_count = plain_count if singleton is None else plain_count + singleton.number

    def get_quit_weight(rejected_count: Array) -> Array | float:
        return _MIN_WEIGHT if quit_increment is None else _MIN_WEIGHT + rejected_count * quit_increment

    def compute_rates(probabilities: list[Array], rejected_count: Array) -> list[Array]:
        """Divide the probability of each state by its total weight."""
        other_weight = target + get_quit_weight(rejected_count)
        totals = [jnp.maximum(distractor_count - rejected_count, 0) + other_weight]
        if singleton is not None:
            totals.append(jnp.maximum(plain_count - rejected_count, 0) + singleton.weight + other_weight)
        return [probability / total for probability, total in zip(probabilities, totals, strict=True)]

    def reject_item(rates: list[Array], rejected_count: Array) -> tuple[list[Array], list[Array]]:
        probabilities = [rates[0] * jnp.maximum(distractor_count - rejected_count, 0)]
        if singleton is not None:
            probabilities[0] += rates[1] * singleton.weight
            probabilities.append(rates[1] * jnp.maximum(plain_count - rejected_count, 0))
        next_rates = compute_rates(probabilities, rejected_count + 1)
        found = reduce(jnp.add, rates) * target
        abandoned = reduce(jnp.add, next_rates) * get_quit_weight(rejected_count + 1)
        return next_rates, [found, abandoned]

    initial = [jnp.ones_like(target)] if singleton is None else [1 - singleton.number, singleton.number]
    rejected_counts = jnp.arange(max_set_size, dtype=target.dtype)
    _, outcomes = jax.lax.scan(reject_item, compute_rates(initial, rejected_counts[0]), rejected_counts)
    found, abandoned = outcomes
    return OutcomeProbabilities(found, None if quit_increment is None else abandoned)


def compute_mean_steps(outcomes: OutcomeProbabilities) -> ByTrial:
    """Return the mean number of items identified, from the result of `run_race`."""
    total = outcomes.found if outcomes.abandoned is None else outcomes.found + outcomes.abandoned
    return (jnp.arange(1, len(total) + 1, dtype=total.dtype)[:, None] * total).sum(0)


def group_steps(outcomes: OutcomeProbabilities) -> GroupedSteps:
    """Merge the result of `run_race` into groups of adjacent step counts, which cost one density each."""
    first, powers = _tabulate_groups(len(outcomes.found))
    dtype = outcomes.found.dtype
    sums = jax.tree.map(
        lambda x: jnp.tensordot(powers.astype(dtype), x, axes=1, precision="highest"), outcomes
    )
    return GroupedSteps(jnp.asarray(first, dtype), *sums)


def compute_parallel_steps(weights: RaceWeights) -> ByTrial:
    """Return log sum_x exp(p_x - p_target), as the accumulator has it, or 0 if the target is absent."""
    total = weights.plain_count
    if weights.singleton is not None:
        total = total + weights.singleton.number * weights.singleton.weight
    is_present = weights.target > 0
    return jnp.where(is_present, jnp.log1p(total / jnp.where(is_present, weights.target, 1)), 0)


@cache
def _tabulate_groups(
    max_steps: int,
) -> tuple[Float[np.ndarray, "groups 1"], Float[np.ndarray, "3 groups steps"]]:
    starts = np.array([start for start in _GROUP_STARTS if start <= max_steps])
    steps = np.arange(1, max_steps + 1)
    is_member = np.searchsorted(starts, steps, "right") - 1 == np.arange(len(starts))[:, None]
    excess = steps - starts[:, None]
    return starts[:, None], np.array([is_member * excess**power for power in range(3)], float)
