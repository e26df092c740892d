"""Gaussian approximations to the modes of blocks of coordinates.

A block is the coordinates of one participant or, for joint modes, all coordinates. Given the population,
participants are nearly independent, so one evaluation serves the blocks of all participants.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.batched_bfgs import Points, Values, minimize_batch
from egs_ppl.mcmc.chains import ChainRunner
from egs_ppl.mcmc.preconditioner import Preconditioner
from egs_ppl.mcmc.target import Position
from egs_ppl.mcmc.trees import index_tree, stack_trees

_INITIAL_SCALE = 0.1
_MAX_SCALE_ITERATION_COUNT = 10
_MAX_SCALE_GROWTH = 20
"""In one iteration, so that a flat direction cannot move the next probe arbitrarily far."""
_LOG_SCALE_TOLERANCE = 0.35
_OVERFLOW_CURVATURE = 25
"""Assumed where a probe has no finite gradient. The next probe is then a fifth as far."""
_MAX_RESTART_COUNT = 3
_ENERGY_TOLERANCE = 0.5


class Mode(NamedTuple):
    """The Gaussian `center + scale @ Normal(0, I)` in standard coordinates. `scale` is symmetric."""

    center: Float[np.ndarray, " size"]
    scale: Float[np.ndarray, "size size"]
    energy: float
    """The negative log density at `center`."""

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.scale)[1])

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, up to a constant that depends only on the size of the block."""
        return self.log_volume - self.energy

    def compute_distance(self, point: Float[np.ndarray, " size"]) -> float:
        """The Mahalanobis distance of `point`."""
        return float(np.linalg.norm(np.linalg.solve(self.scale, point - self.center)))


class BlockObjective:
    """The energy of each block as a function of its standard coordinates. The others stay at `base`."""

    def __init__(
        self, runner: ChainRunner, preconditioner: Preconditioner, base: Position, is_joint: bool
    ) -> None:
        self.runner = runner
        self.is_joint = is_joint
        self.population_count = len(base.population)
        self._preconditioner = preconditioner
        self._base = base
        self._start = 0 if is_joint else self.population_count
        self._shape = (1, preconditioner.dimension) if is_joint else base.participant.shape
        self.origin = self.standardize([base])[0]

    def __call__(self, blocks: Points) -> tuple[Values, Points]:
        energies, gradients = self.compute_energies(blocks[None])
        return energies[0], gradients[0]

    def compute_energies(
        self, blocks: Float[np.ndarray, "points blocks size"]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return energies of shape (points, blocks) and gradients of the shape of `blocks`."""
        state = self._evaluate(blocks).state
        energies = state.potential_energy[:, None] if self.is_joint else -state.auxiliary
        return np.asarray(energies), self._select_blocks(np.asarray(state.gradient))

    def standardize(self, positions: Sequence[Position]) -> Float[np.ndarray, "points blocks size"]:
        """Return the blocks of `positions`. Those of participants are conditional on the base population."""
        if not self.is_joint:
            positions = [position._replace(population=self._base.population) for position in positions]
        draws = self.runner.evaluate(self._preconditioner, stack_trees(positions))
        return self._select_blocks(np.asarray(draws.state.position))

    def convert_to_position(self, blocks: Points) -> Position:
        return index_tree(self._evaluate(blocks[None]).position, 0)

    def _evaluate(self, blocks: np.ndarray) -> Draws:
        offsets = np.zeros((len(blocks), self._preconditioner.dimension))
        offsets[:, self._start :] = (blocks - self.origin).reshape(len(blocks), -1)
        return self.runner.evaluate_around(self._preconditioner, self._base, offsets)

    def _select_blocks(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[:, self._start :].reshape(len(vectors), *self._shape)


def approximate_modes(
    objective: BlockObjective,
    start: Points,
    blocks: list[int],
    max_energies: Values,
    generator: np.random.Generator,
) -> dict[int, Mode]:
    """Return the mode of each of `blocks`. The scale of one above its `max_energies` is not estimated."""
    points, energies = minimize_batch(objective, start)
    scales = np.tile(_INITIAL_SCALE * np.eye(points.shape[1]), (len(points), 1, 1))
    if measured := [block for block in blocks if energies[block] < max_energies[block]]:
        # BFGS stops early in a mode that is much broader than the metric, so it restarts from the Hessian.
        for _ in range(_MAX_RESTART_COUNT):
            scales = _estimate_scales(objective, points, scales, generator, measured)
            previous_energies = energies
            points, energies = minimize_batch(objective, points, scales @ scales)
            if (previous_energies[measured] - energies[measured] < _ENERGY_TOLERANCE).all():
                break
    return {block: Mode(points[block], scales[block], float(energies[block])) for block in blocks}


def _estimate_scales(
    objective: BlockObjective,
    centers: Points,
    scales: Float[np.ndarray, "blocks size size"],
    generator: np.random.Generator,
    blocks: Sequence[int],
) -> Float[np.ndarray, "blocks size size"]:
    """Return the symmetric square root of each block's inverse Hessian at its centre.

    The Hessian is a central difference of gradients over one SD, which ignores roughness on a smaller scale.
    The SD is unknown, so the estimate is iterated from `scales` until those of `blocks` are stable.
    """
    block_count, size = centers.shape
    center_energies, _ = objective(centers)
    for _ in range(_MAX_SCALE_ITERATION_COUNT):
        # Random signs prevent weak dependences between blocks from adding up.
        signs = generator.choice([-1.0, 1.0], (size, block_count, 1))
        steps = signs * np.moveaxis(scales, -1, 0)
        with np.errstate(invalid="ignore", over="ignore"):
            upper_energies, upper_gradients = objective.compute_energies(centers + steps)
            lower_energies, lower_gradients = objective.compute_energies(centers - steps)
            hessians = scales.mT @ np.moveaxis(signs * (upper_gradients - lower_gradients) / 2, 0, -1)
            # A probe that leaves a narrow mode can find a small gradient. Its energy shows that it has left.
            energy_curvatures = (upper_energies + lower_energies - 2 * center_energies).T
            deficits = energy_curvatures - np.linalg.diagonal(hessians)
            hessians += np.where(deficits > _OVERFLOW_CURVATURE, deficits, 0)[..., None] * np.eye(size)
        hessians[~np.isfinite(hessians).all(axis=(1, 2))] = _OVERFLOW_CURVATURE * np.eye(size)
        curvatures, directions = np.linalg.eigh((hessians + hessians.mT) / 2)
        factors = np.clip(np.abs(curvatures), _MAX_SCALE_GROWTH**-2, _MAX_SCALE_GROWTH**4) ** -0.5
        left, singular_values, _ = np.linalg.svd(scales @ directions * factors[:, None])
        scales = (left * singular_values[:, None]) @ left.mT
        if (np.abs(np.log(factors[list(blocks)])) < _LOG_SCALE_TOLERANCE).all():
            break
    return scales
