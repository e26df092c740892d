"""Hamiltonian Monte Carlo with an identity metric, jittered trajectories and a retry with a smaller step.

The kernel has a single call site of the gradient, because that call dominates the compilation time.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtr
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from egs_ppl.mcmc.trees import select_tree

DIVERGENCE_THRESHOLD = 1000.0
"""A trajectory ends when its energy has increased by this much, as in Stan and NumPyro."""

_RETRY_STEP_DIVISOR = 4
_STEP_SIZE_JITTER = (0.7, 1.0)
_LENGTH_JITTER = (0.3, 1.7)
_COARSE, _FINE, _REVERSE, _DONE = range(4)

type Kernel[State, Info] = Callable[[PRNGKeyArray, State], tuple[State, Info]]


class HMCState(NamedTuple):
    position: Float[Array, " dimension"]
    potential_energy: Float[Array, ""]
    """The negative log density."""
    gradient: Float[Array, " dimension"]
    """Of the potential energy."""
    auxiliary: PyTree = None
    """Other results of the evaluation at `position`."""


type StateFunction = Callable[[Float[Array, " dimension"]], HMCState]
"""Evaluates the potential energy and its gradient at a position."""


class HMCTuning(NamedTuple):
    step_size: ArrayLike
    mean_step_count: ArrayLike
    """The mean trajectory length divided by `step_size`. Every trajectory has at least one step."""
    retry_threshold: ArrayLike = jnp.inf
    is_adjusted: ArrayLike = True
    """If False, the kernel returns its proposal without a Metropolis test."""


class HMCInfo(NamedTuple):
    log_acceptance_ratio: Float[Array, ""]
    energy: Float[Array, ""]
    """The Hamiltonian of the returned state."""
    step_count: Int[Array, ""]
    """Gradient evaluations, including those of a retry and of its reverse check."""
    is_divergent: Bool[Array, ""]
    is_retried: Bool[Array, ""]
    is_retry_rejected: Bool[Array, ""]
    """The first trajectory diverged, and its retry failed the reverse check."""


class PhasePoint(NamedTuple):
    state: HMCState
    momentum: Float[Array, " dimension"]

    @property
    def energy(self) -> Float[Array, ""]:
        return self.state.potential_energy + self.momentum @ self.momentum / 2


def integrate_trajectory(
    evaluate: StateFunction, start: PhasePoint, step_size: ArrayLike, step_count: ArrayLike
) -> tuple[PhasePoint, Int[Array, ""]]:
    """Take `step_count` leapfrog steps, or fewer if the trajectory diverges.

    Returns:
        The last point and the number of steps taken.
    """

    def should_continue(carry: tuple[PhasePoint, Array]) -> Array:
        point, index = carry
        return (index < step_count) & (point.energy - start.energy < DIVERGENCE_THRESHOLD)

    def take_step(carry: tuple[PhasePoint, Array]) -> tuple[PhasePoint, Array]:
        point, index = carry
        momentum = point.momentum - step_size / 2 * point.state.gradient
        state = evaluate(point.state.position + step_size * momentum)
        momentum = momentum - step_size / 2 * state.gradient
        return PhasePoint(state, momentum), index + 1

    return jax.lax.while_loop(should_continue, take_step, (start, jnp.zeros((), int)))


class _RetryState(NamedTuple):
    phase: Int[Array, ""]
    proposal: PhasePoint
    energy_errors: Float[Array, " 3"]
    """Of the coarse, the fine and the reverse trajectory; 0 for one that was not integrated."""
    step_count: Int[Array, ""]


def _integrate_with_retry(
    evaluate: StateFunction, start: PhasePoint, step_size: Array, step_count: Array, threshold: ArrayLike
) -> _RetryState:
    """Integrate the coarse trajectory and, if its error exceeds `threshold`, the fine and reverse ones."""

    def run_phase(carry: _RetryState) -> _RetryState:
        is_reverse = carry.phase == _REVERSE
        flipped = carry.proposal._replace(momentum=-carry.proposal.momentum)
        origin = select_tree(is_reverse, flipped, start)
        divisor = jnp.where(carry.phase == _FINE, _RETRY_STEP_DIVISOR, 1)
        end, taken_count = integrate_trajectory(evaluate, origin, step_size / divisor, step_count * divisor)
        error = end.energy - origin.energy
        error = jnp.where(jnp.isfinite(error), error, jnp.inf)
        needs_retry = (carry.phase == _COARSE) & (jnp.abs(error) > threshold)
        needs_reverse = (carry.phase == _FINE) & (error < DIVERGENCE_THRESHOLD)
        return _RetryState(
            phase=jnp.where(needs_retry | needs_reverse, carry.phase + 1, _DONE),
            proposal=select_tree(is_reverse, carry.proposal, end),
            energy_errors=jnp.where(jnp.arange(3) == carry.phase, error, carry.energy_errors),
            step_count=carry.step_count + taken_count,
        )

    initial = _RetryState(jnp.array(_COARSE, int), start, jnp.zeros(3), jnp.zeros((), int))
    return jax.lax.while_loop(lambda carry: carry.phase != _DONE, run_phase, initial)


def build_hmc_kernel(evaluate: StateFunction, tuning: HMCTuning) -> Kernel[HMCState, HMCInfo]:
    """Build a kernel that leaves exp(-potential_energy) invariant. It works under `vmap` and `scan`.

    The step size and the length of a trajectory are jittered independently of the state. If the absolute
    energy error exceeds `tuning.retry_threshold`, the trajectory is integrated again with a quarter of the
    step. That proposal is valid only if the coarse trajectory from its end, with reversed momentum, would
    also be retried. The map is then an involution, so the acceptance probability is min(1, exp(-error)).

    Args:
        evaluate: Returns the state at a position of shape (dimension,).
        tuning: Its fields may be traced.

    Returns:
        A function (key, state) -> (state, info).
    """

    def kernel(key: PRNGKeyArray, state: HMCState) -> tuple[HMCState, HMCInfo]:
        # One call supplies all random numbers, because each call adds to the compilation time.
        normals, momentum = jnp.split(jax.random.normal(key, (3 + len(state.position),)), [3])
        step_quantile, length_quantile, acceptance_quantile = ndtr(normals)
        step_factor = _interpolate(_STEP_SIZE_JITTER, step_quantile)
        length_factor = _interpolate(_LENGTH_JITTER, length_quantile)
        step_count = jnp.ceil(tuning.mean_step_count * length_factor / step_factor).astype(int)
        start = PhasePoint(state, momentum)
        result = _integrate_with_retry(
            evaluate, start, step_factor * tuning.step_size, step_count.clip(1), tuning.retry_threshold
        )

        coarse_error, fine_error, reverse_error = result.energy_errors
        is_retried = jnp.abs(coarse_error) > tuning.retry_threshold
        error = jnp.where(is_retried, fine_error, coarse_error)
        is_divergent = error >= DIVERGENCE_THRESHOLD
        is_reversible = ~is_retried | (jnp.abs(reverse_error) > tuning.retry_threshold)
        log_acceptance_ratio = jnp.where(is_reversible & ~is_divergent, -error, -jnp.inf)
        is_accepted = jnp.log(acceptance_quantile) < log_acceptance_ratio
        end = select_tree(is_accepted | jnp.logical_not(tuning.is_adjusted), result.proposal, start)
        info = HMCInfo(
            log_acceptance_ratio=log_acceptance_ratio,
            energy=end.energy,
            step_count=result.step_count,
            is_divergent=is_divergent,
            is_retried=is_retried,
            is_retry_rejected=(coarse_error >= DIVERGENCE_THRESHOLD) & ~is_divergent & ~is_reversible,
        )
        return end.state, info

    return kernel


def _interpolate(limits: tuple[float, float], fraction: Array) -> Array:
    return limits[0] + fraction * (limits[1] - limits[0])
