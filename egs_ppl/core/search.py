"""The result of the attention equations, and the input of the observation equations."""

from typing import NamedTuple

from jaxtyping import Array, Float


class OutcomeProbabilities(NamedTuple):
    """The joint probability of each outcome and of the decision. Together they sum to 1 on each trial."""

    found: Float[Array, "outcomes trials"]
    abandoned: Float[Array, "outcomes trials"] | None
    """None where there is no stopping rule."""


class StepDistribution(NamedTuple):
    """The distribution of the steps of a search. An outcome is one count, or a group of adjacent ones."""

    steps: Float[Array, "outcomes #trials"]
    """The mean within each outcome."""
    variance: Float[Array, "outcomes #trials"]
    """Of the steps within each outcome."""
    probabilities: OutcomeProbabilities
    mean: Float[Array, " trials"]
    """Of the steps, over all outcomes."""
