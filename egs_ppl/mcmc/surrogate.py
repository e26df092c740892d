"""HMC whose trajectories follow a cheap surrogate density and whose acceptance test uses the exact one.

Leapfrog steps are reversible and preserve volume under any force, so the draws follow the exact density at
the cost of one exact evaluation per draw and no exact gradient. Warm-up samples the surrogate.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from egs_ppl.mcmc.batch import Draws, TransitionSettings
from egs_ppl.mcmc.chains import ChainRunner, CompileFunction, Progress
from egs_ppl.mcmc.config import SamplerConfig
from egs_ppl.mcmc.hmc import Kernel
from egs_ppl.mcmc.state import SamplerState, Tuning, split_on_host
from egs_ppl.mcmc.step_size import StepSizeState
from egs_ppl.mcmc.target import Initialization, Numeric, Position, Target
from egs_ppl.mcmc.trees import index_tree, stack_trees


class CorrectedState[State](NamedTuple):
    state: State
    log_correction: ArrayLike
    """The exact log density minus the surrogate one."""


class CorrectionInfo[Info](NamedTuple):
    proposal_info: Info
    acceptance_rate: Float[Array, ""]
    is_accepted: Bool[Array, ""]


class ProposalInfo(Protocol):
    @property
    def log_acceptance_ratio(self) -> Float[Numeric, ""]:
        """The Metropolis-Hastings ratio of the proposal under the surrogate density."""
        ...


def build_corrected_kernel[State, Info: ProposalInfo](
    propose: Kernel[State, Info], compute_log_correction: Callable[[State], ArrayLike]
) -> Kernel[CorrectedState[State], CorrectionInfo[Info]]:
    """Build a kernel that leaves the exact density invariant.

    A proposal is accepted with probability min(1, exp(log_acceptance_ratio + change of the log correction)).

    Args:
        propose: A kernel for the surrogate density without its Metropolis test, such as unadjusted HMC.
        compute_log_correction: Returns the exact log density of a state minus the surrogate one.

    Returns:
        A function (key, state) -> (state, info). It can be traced, or called on separately compiled parts.
    """

    def kernel(
        key: PRNGKeyArray, current: CorrectedState[State]
    ) -> tuple[CorrectedState[State], CorrectionInfo[Info]]:
        proposal_key, acceptance_key = jax.random.split(key)
        proposal, info = propose(proposal_key, current.state)
        proposed = CorrectedState(proposal, compute_log_correction(proposal))
        state, acceptance_rate, is_accepted = _accept(
            acceptance_key, current, proposed, info.log_acceptance_ratio
        )
        return state, CorrectionInfo(info, acceptance_rate, is_accepted)

    return kernel


@jax.jit
def _accept[State](
    key: PRNGKeyArray, current: CorrectedState[State], proposed: CorrectedState[State], log_ratio: Array
) -> tuple[CorrectedState[State], Array, Array]:
    log_ratio = log_ratio + proposed.log_correction - current.log_correction
    acceptance_rate = jnp.nan_to_num(jnp.exp(jnp.minimum(log_ratio, 0)))
    is_accepted = jax.random.uniform(key) < acceptance_rate
    return jax.lax.cond(is_accepted, lambda: proposed, lambda: current), acceptance_rate, is_accepted


class Surrogate(Protocol):
    """A tunable approximation to a density that is itself computed to a tolerance."""

    @property
    def target(self) -> Target:
        """The surrogate density."""
        ...

    @property
    def data(self) -> PyTree:
        """The current data of `target`."""
        ...

    def compute_log_correction(self, position: Position) -> ArrayLike:
        """Return the exact log density minus the surrogate one."""
        ...

    def fit_to_draws(self, values: dict[str, Numeric]) -> None:
        """Adapt `data` to warm-up draws of shape (chains, draws, ...)."""
        ...

    def refine_surrogate(self, acceptance_rate: float) -> bool:
        """Make the surrogate more accurate if `acceptance_rate` is too low. Return whether it changed."""
        ...

    def refine_exact_density(self, values: dict[str, Numeric] | None) -> bool:
        """Meet the tolerance at these draws, or at the last ones. Return whether the density changed."""
        ...


class SurrogateRunner(ChainRunner):
    """Adapts on the surrogate and samples with the corrected kernel."""

    def __init__(
        self,
        surrogate: Surrogate,
        initialization: Initialization,
        compile_function: CompileFunction,
        on_progress: Callable[[Progress], None] = lambda progress: None,
        config: SamplerConfig | None = None,
    ) -> None:
        super().__init__(
            surrogate.target, surrogate.data, initialization, compile_function, on_progress, config
        )
        self._surrogate = surrogate

    def prepare_adaptation(self, draws: Draws) -> None:
        self._surrogate.fit_to_draws(draws.values)
        self.data = jax.device_put(self._surrogate.data)

    def prepare_sampling(self, state: SamplerState) -> SamplerState:
        """Discard a burn-in of corrected draws, and repeat it while the surrogate needs refinement."""
        self._surrogate.refine_exact_density(None)
        burn_in_count = self.config.surrogate_burn_in_count
        while True:
            self.on_progress(Progress(burn_in_count * state.chain_count, "Correcting"))
            state, draws = self.sample(state, burn_in_count)
            if not self._surrogate.refine_surrogate(float(draws.statistics["acceptance_rate"].mean())):
                return state
            self.data = jax.device_put(self._surrogate.data)

    def sample(self, state: SamplerState, draw_count: int) -> tuple[SamplerState, Draws]:
        """Return only draws at which the exact density meets its tolerance."""
        while True:
            state, draws = self.map_chains(state, self._run_corrected_chain, draw_count)
            if not self._surrogate.refine_exact_density(draws.values):
                return state, draws

    def _run_corrected_chain(
        self, key: PRNGKeyArray, position: Position, tuning: Tuning, draw_count: int
    ) -> Draws:
        settings = self.create_settings(tuning)._replace(is_adjusted=False)
        kernels = [self._build_kernel(tuning, settings._replace(jump_count=0))]
        if settings.jump_count:
            # Jumps are reversible for the surrogate, so their result is a proposal with a log ratio of 0.
            jump_settings = settings._replace(max_step_count=0)
            kernels.insert(0, self._build_kernel(tuning._replace(step_size=0.0), jump_settings))

        offsets = np.zeros((1, tuning.preconditioner.dimension))
        first = index_tree(self.evaluate_around(tuning.preconditioner, position, offsets), 0)
        current = CorrectedState(first, self._surrogate.compute_log_correction(position))
        history = []
        for _ in range(draw_count):
            for kernel in kernels:
                key, kernel_key = split_on_host(key)
                current, info = jax.device_get(kernel(kernel_key, current))
            statistics = info.proposal_info.statistics | {"acceptance_rate": info.acceptance_rate}
            for name in ("energy", "other_modes"):
                statistics[name] = current.state.statistics[name]
            history.append(current.state._replace(statistics=statistics))
            self.on_progress(Progress(1))
        return stack_trees(history)

    def _build_kernel(
        self, tuning: Tuning, settings: TransitionSettings
    ) -> Kernel[CorrectedState[Draws], CorrectionInfo[Draws]]:
        def propose(key: PRNGKeyArray, draw: Draws) -> tuple[Draws, Draws]:
            step_size = StepSizeState(tuning.step_size, 0)
            draws, _, _ = self.run_transitions(key, draw.position, tuning, 1, settings, step_size)
            proposal = index_tree(draws, 0)
            return proposal, proposal

        return build_corrected_kernel(
            propose, lambda draw: self._surrogate.compute_log_correction(draw.position)
        )
