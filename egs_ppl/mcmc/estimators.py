"""Estimate the preconditioner from draws and from finite differences of the gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from egs_ppl.mcmc.preconditioner import Preconditioner
from egs_ppl.mcmc.target import Numeric, Position

_RIDGE = 1e-6
_MIN_CURVATURE = 0.04
"""In the current metric, so that one update increases no scale more than fivefold."""
_PROBE_WEIGHT = 2
"""The curvature from probes has the weight of this many draws per dimension."""


class GradientSample(NamedTuple):
    """The estimators' input: these quantities at some positions, or their differences between positions."""

    position: Position
    gradient: Position
    """Of the log density, in standard population coordinates and in the participants' own coordinates."""
    deviations: Float[Numeric, "*batch participants coordinates"]
    weighted_deviations: Float[Numeric, "*batch participants coordinates"]
    """`deviations` times the population precision."""
    population_mean: Float[Numeric, "*batch coordinates"]


def estimate_participant_likelihoods(
    preconditioner: Preconditioner,
    draws: GradientSample,
    differences: GradientSample,
    is_coupled: Bool[np.ndarray, " population"],
    is_stationary: bool,
) -> Preconditioner:
    """Fit the Gaussian approximation to each participant's likelihood by regression of gradients.

    Args:
        preconditioner: Its metric is kept.
        draws: Shape (draws, ...). Their mean gradient locates the maximum of each likelihood.
        differences: Shape (differences, ...). They determine the slopes.
        is_coupled: Which population coordinates enter the participants' likelihoods.
        is_stationary: Whether the chains are in the typical set.

    Returns:
        The preconditioner with new participant-level parameters, centred on the mean of `draws`.
    """
    mixing, offset = _estimate_deviation_map(draws, differences)

    def compute_likelihood_gradient(sample: GradientSample) -> np.ndarray:
        return np.asarray(sample.gradient.participant) + np.matvec(mixing.mT, sample.weighted_deviations)

    population, population_units = _normalize(differences.position.population[:, is_coupled])
    participant, units = _normalize(differences.position.participant.swapaxes(0, 1))
    gradients = compute_likelihood_gradient(differences).swapaxes(0, 1) * units
    # Frisch-Waugh: remove the population coordinates from both sides, then regress the residuals.
    projection = np.linalg.solve(_compute_second_moment(population), population.T / len(population))
    residuals = participant - population @ (projection @ participant)
    gradient_residuals = gradients - population @ (projection @ gradients)
    residual_moment = _compute_second_moment(residuals)
    if is_stationary:
        # The Hessian of a Gaussian. Unlike a regression, it includes roughness whose slopes average to 0.
        information = _compute_geometric_mean(
            np.linalg.inv(residual_moment), _compute_second_moment(gradient_residuals)
        )
    else:
        hessian = np.linalg.solve(residual_moment, residuals.mT @ gradient_residuals / len(population))
        # Far from its maximum a log likelihood can be convex. Zero curvature there would give huge steps.
        information = _map_eigenvalues(-(hessian + hessian.mT) / 2, np.abs)
    coupling = np.zeros(preconditioner.coupling.shape)
    slopes = projection @ (gradients + participant @ information) / units
    coupling[..., is_coupled] = slopes.mT / population_units
    information = information / units / units.mT
    mean_position = draws.position.participant.mean(0)
    return preconditioner._replace(
        center=draws.position.population.mean(0),
        intercept=compute_likelihood_gradient(draws).mean(0) + np.matvec(information, mean_position),
        information=information,
        coupling=coupling,
        mixing=mixing,
        offset=offset,
    )


def estimate_metric(
    preconditioner: Preconditioner, differences: GradientSample, draws: GradientSample | None = None
) -> Preconditioner:
    """Fit the dense metric of the population coordinates.

    Without `draws`, the metric is the absolute Hessian from `differences`. With them, the inverse metric is
    the geometric mean of Cov(position) and Cov(gradient)^-1, which minimises the Fisher divergence from a
    standard Gaussian. Both covariances are shrunk towards the values that the Hessian implies.

    Args:
        preconditioner: The one under which the gradients were evaluated.
        differences: Shape (differences, ...), with at least one difference per population coordinate.
        draws: Shape (draws, ...), from the typical set.

    Returns:
        The preconditioner with a new `metric_factor`.
    """
    factor = preconditioner.metric_factor
    steps = np.linalg.solve(factor, differences.position.population.T).T
    cross_moment = steps.T @ differences.gradient.population / len(steps)
    hessian = np.linalg.solve(_compute_second_moment(steps), cross_moment)
    min_curvature = _MIN_CURVATURE if draws is None else _MIN_CURVATURE**0.5
    precision = _map_eigenvalues((hessian + hessian.T) / 2, lambda values: np.abs(values).clip(min_curvature))
    covariance = np.linalg.inv(precision)
    if draws is not None:
        standard = np.linalg.solve(factor, draws.position.population.T).T
        gradients = draws.gradient.population
        weight = len(standard) / (len(standard) + _PROBE_WEIGHT * len(precision))
        position_covariance = _compute_second_moment(standard - standard.mean(0))
        gradient_covariance = _compute_second_moment(gradients - gradients.mean(0))
        covariance = _compute_geometric_mean(
            weight * position_covariance + (1 - weight) * covariance,
            np.linalg.inv(weight * gradient_covariance + (1 - weight) * precision),
        )
    return preconditioner._replace(metric_factor=factor @ np.linalg.cholesky(covariance))


def _estimate_deviation_map(
    draws: GradientSample, differences: GradientSample
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Preconditioner.mixing` and `Preconditioner.offset`."""
    centered = differences.position.participant - differences.population_mean[:, None]
    steps, units = _normalize(centered.swapaxes(0, 1))
    cross_moment = steps.mT @ differences.deviations.swapaxes(0, 1) / len(centered)
    mixing = np.linalg.solve(_compute_second_moment(steps), cross_moment).mT / units
    mean_centered = draws.position.participant.mean(0) - draws.population_mean.mean(0)
    return mixing, np.asarray(draws.deviations).mean(0) - np.matvec(mixing, mean_centered)


def _normalize(values: Numeric) -> tuple[np.ndarray, np.ndarray]:
    """Divide each column by its root mean square, and return the divisors too."""
    units = np.sqrt(np.square(values).mean(-2, keepdims=True)) + 1e-12
    return np.asarray(values) / units, units


def _compute_second_moment(values: Numeric) -> np.ndarray:
    return np.matmul(values.mT, values) / values.shape[-2] + _RIDGE * np.eye(values.shape[-1])


def _compute_geometric_mean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A^1/2 (A^-1/2 B A^-1/2)^1/2 A^1/2, for positive definite A and B."""
    root = _map_eigenvalues(first, np.sqrt)
    inverse_root = np.linalg.inv(root)
    middle = _map_eigenvalues(inverse_root @ second @ inverse_root, lambda values: np.abs(values) ** 0.5)
    return root @ middle @ root


def _map_eigenvalues(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)[..., None, :]) @ vectors.mT
