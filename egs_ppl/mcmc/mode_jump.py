"""An involutive Metropolis kernel that jumps between modes with known Gaussian approximations.

The trailing coordinates of the position form blocks: one per participant, or a single block of all
coordinates. The chain runs on (z, k), where k labels a mode of each block. The position is the affine image

    x = T_k(z) = center_k + scale_k scale_0^-1 (z - center_0)

and the density of (z, k) is p(x) w_k(x) |det T_k|. The weights w_k(x) sum to 1 over k, so x has density p
however poor the approximations are. Given k, every mode looks like mode 0 in z, so one tuning of HMC serves
all of them. A jump exchanges two labels and keeps z.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from egs_ppl.mcmc.hmc import HMCState, Kernel
from egs_ppl.mcmc.target import Numeric
from egs_ppl.mcmc.trees import select_tree

_WEIGHT_DEGREES_OF_FREEDOM = 4
"""The weights are Student t densities. With Gaussians, a broad mode would claim the tails of a narrow one."""

type Labels = Int[Array, " blocks"]
type Vector = Float[Array, " dimension"]


class ModeMaps(NamedTuple):
    """The modes `center + scale @ Normal(0, I)` of each block. Entries beyond `mode_counts` are padding."""

    centers: Float[Numeric, "blocks modes size"]
    scales: Float[Numeric, "blocks modes size size"]
    inverse_scales: Float[Numeric, "blocks modes size size"]
    log_volumes: Float[Numeric, "blocks modes"]
    """The log determinants of `scales`."""
    mode_counts: Int[Numeric, " blocks"]
    main_labels: Int[Numeric, " blocks"]
    """The mode with the most mass. It is used only for reporting."""

    def map_position(self, position: Vector, source: Labels | int, destination: Labels | int) -> Vector:
        """Map each block from its mode `source` to the corresponding point of its mode `destination`."""
        leading, blocks = self._split(position)
        rows = jnp.arange(len(blocks))
        centers, scales, inverse_scales = map(jnp.asarray, (self.centers, self.scales, self.inverse_scales))
        whitened = jnp.matvec(inverse_scales[rows, source], blocks - centers[rows, source])
        return jnp.append(
            leading, centers[rows, destination] + jnp.matvec(scales[rows, destination], whitened)
        )

    def compute_log_weights(self, position: Vector) -> Float[Array, "blocks modes"]:
        """Return log w_k(position) for each block."""
        _, blocks = self._split(position)
        _, max_mode_count, size = self.centers.shape
        whitened = jnp.matvec(self.inverse_scales, blocks[:, None] - self.centers)
        log_kernels = jnp.log1p(jnp.square(whitened).sum(-1) / _WEIGHT_DEGREES_OF_FREEDOM)
        log_densities = -(_WEIGHT_DEGREES_OF_FREEDOM + size) / 2 * log_kernels - self.log_volumes
        is_mode = jnp.arange(max_mode_count) < self.mode_counts[:, None]
        return jax.nn.log_softmax(jnp.where(is_mode, log_densities, -jnp.inf))

    def project(self, reference: Vector, labels: Labels) -> tuple[Vector, Float[Array, ""]]:
        """Return x = T_k(z) and log(w_k(x) |det T_k|), up to a constant, for z = `reference`."""
        position = self.map_position(reference, 0, labels)
        log_factors = self.compute_log_weights(position) + self.log_volumes - self.log_volumes[:, :1]
        return position, jnp.take_along_axis(log_factors, labels[:, None], axis=1).sum()

    def lift(self, key: PRNGKeyArray, position: Vector) -> tuple[Vector, Labels]:
        """Draw (z, k) from their conditional distribution given x = `position`."""
        labels = jax.random.categorical(key, self.compute_log_weights(position))
        return self.map_position(position, labels, 0), labels

    def _split(self, position: Vector) -> tuple[Array, Float[Array, "blocks size"]]:
        block_count, _, size = self.centers.shape
        start = len(position) - block_count * size
        return position[:start], position[start:].reshape(block_count, size)


class JumpState(NamedTuple):
    state: HMCState
    """Its position is z."""
    labels: Labels


class JumpInfo(NamedTuple):
    block: Int[Array, ""]
    is_accepted: Bool[Array, ""]


def build_jump_kernel(
    evaluate: Callable[[Vector, Labels], HMCState], mode_counts: Int[Numeric, " blocks"]
) -> Kernel[JumpState, JumpInfo]:
    """Build a kernel that proposes another label for one random block that has several modes.

    The proposal is symmetric, so the acceptance probability is min(1, exp(-change of potential energy)).

    Args:
        evaluate: Returns the state at (z, k). Its potential energy includes the term of `ModeMaps.project`.
        mode_counts: Shape (blocks,). At least one exceeds 1.

    Returns:
        A function (key, state) -> (state, info).
    """
    counts = jnp.asarray(mode_counts)

    def kernel(key: PRNGKeyArray, current: JumpState) -> tuple[JumpState, JumpInfo]:
        block_quantile, label_quantile, acceptance_quantile = jax.random.uniform(key, (3,))
        cumulative_counts = jnp.cumsum(counts > 1)
        block = jnp.argmax(cumulative_counts > block_quantile * cumulative_counts[-1])
        shift = 1 + (label_quantile * (counts[block] - 1)).astype(int)
        labels = current.labels.at[block].set((current.labels[block] + shift) % counts[block])
        proposal = evaluate(current.state.position, labels)
        log_ratio = current.state.potential_energy - proposal.potential_energy
        is_accepted = (jnp.log(acceptance_quantile) < log_ratio) & jnp.isfinite(proposal.gradient).all()
        return select_tree(is_accepted, JumpState(proposal, labels), current), JumpInfo(block, is_accepted)

    return kernel
