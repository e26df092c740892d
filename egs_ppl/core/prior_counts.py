"""The talk's prior counts `phi` and `theta`, and the strength and bias that are sampled in their place."""

from collections.abc import Mapping
from typing import Any


def compute_strength_and_bias(phi: Any, theta: Any) -> dict[str, Any]:
    """Return `prior_strength` = phi + theta and `prior_bias` = (phi - theta) / (phi + theta).

    The data identify these better, and their domains keep theta below phi. Arguments are numbers or arrays.
    """
    return {"prior_strength": phi + theta, "prior_bias": (phi - theta) / (phi + theta)}


def compute_prior_counts(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return `phi` and `theta`: the inverse of `compute_strength_and_bias`."""
    strength = parameters["prior_strength"]
    bias = parameters["prior_bias"]
    return {"phi": strength * (1 + bias) / 2, "theta": strength * (1 - bias) / 2}
