"""The immutable state of the sampler between calls of the compiled function."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from egs_ppl.mcmc.mode_jump import ModeMaps
from egs_ppl.mcmc.preconditioner import Preconditioner
from egs_ppl.mcmc.target import Position

type SamplerEvent = dict[str, object]
"""An `action` and its details, as JSON values. A `participant` is an index, or None for all coordinates."""


class Tuning(NamedTuple):
    """Everything that determines the transition kernel. All chains share it."""

    preconditioner: Preconditioner
    step_size: float
    trajectory_length: float
    modes: ModeMaps | None = None


@dataclass(frozen=True)
class SamplerState:
    key: PRNGKeyArray
    positions: Position
    """Shape (chains, ...)."""
    tuning: Tuning
    mode_candidates: tuple[Position, ...] = ()
    """The optima of the last mode search, in coordinates that are independent of the preconditioner."""
    stalled_positions: tuple[Position, ...] = ()
    """Where chains were when they were replaced. The next mode search starts from them too."""
    has_joint_modes: bool = False
    """Whether modes are sought in all coordinates together, not for each participant."""
    events: tuple[SamplerEvent, ...] = ()

    @property
    def chain_count(self) -> int:
        return len(self.positions.population)

    def replace_tuning(self, **changes: object) -> Self:
        return replace(self, tuning=self.tuning._replace(**changes))  # type: ignore[arg-type]

    def record_event(self, action: str, **details: object) -> Self:
        return replace(self, events=(*self.events, {"action": action, **details}))

    def split_key(self) -> tuple[Self, PRNGKeyArray]:
        key, subkey = split_on_host(self.key)
        return replace(self, key=key), subkey


def create_generator(key: PRNGKeyArray) -> np.random.Generator:
    """Return NumPy's generator for `key`. On the host, `jax.random` would compile once for each shape."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def split_on_host(key: PRNGKeyArray, count: int = 2) -> list[PRNGKeyArray]:
    """Derive `count` independent keys. Unlike `jax.random.split`, this needs no compilation."""
    key_data = np.asarray(jax.random.key_data(key))
    seeds = np.random.SeedSequence(key_data).spawn(count)
    words = [jax.device_put(seed.generate_state(key_data.size)) for seed in seeds]
    return [jax.random.wrap_key_data(data, impl=jax.random.key_impl(key)) for data in words]
