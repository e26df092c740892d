"""The thresholds of warm-up and of the driver loop."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SamplerConfig:
    """Draw counts are per chain. Lengths and distances are in standard coordinates, that is, about in SDs."""

    # Initialisation.
    initial_dispersion: float = 0.4
    """Chains start uniformly within this many `Initialization.scales` of the initial position."""
    initial_step_size: float = 0.3
    initial_trajectory_length: float = 3.0

    # Trajectories.
    max_step_count: int = 128
    """Limits the mean number of leapfrog steps of a trajectory."""
    retry_threshold: float = 8.0
    """A trajectory whose absolute energy error exceeds this is integrated again with a smaller step."""
    min_trajectory_length: float = 2.5
    max_trajectory_length: float = 6.0
    target_ess_per_draw: float = 0.3
    """Of the slowest population coordinate. It determines the trajectory length."""

    # Exploration: short windows that move the chains to the typical set.
    exploration_draw_count: int = 8
    min_exploration_window_count: int = 3
    max_exploration_window_count: int = 15
    exploration_acceptance: float = 0.7
    exploration_max_step_count: int = 10
    stalled_energy_margin: float = 100.0
    """A chain is stalled if its energy exceeds the lowest one by the dimension plus this margin."""

    # Adaptation: longer windows that fit the preconditioner.
    adaptation_draw_counts: tuple[int, ...] = (20, 40, 60, 80, 100)
    min_adaptation_window_count: int = 2
    adaptation_max_step_count: int = 24
    max_adaptation_sample_count: int = 100
    """Longer windows are thinned to this many draws."""
    scale_tolerance: float = 1.6
    """Adaptation continues while a window changes the scale of a coordinate by more than this factor."""
    probe_distance: float = 0.5
    step_size_draw_count: int = 30
    """Of the last window, which adapts only the step size and the trajectory length."""

    # Modes.
    min_mode_distance: float = 3.5
    max_joint_dimension: int = 600
    """Joint modes are sought only up to this many coordinates. Their dense Hessians take cubic time."""
    min_barrier_height: float = 1.5
    """In nats. Optima with a lower barrier between them belong to one mode."""
    max_energy_gap: float = 200.0
    """In nats. The mass of an optimum that is this far below the current one is assumed to be negligible."""
    min_log_mass_gain: float = 1.0
    """Tuning moves to a mode whose log mass exceeds that of the current mode by this much."""
    min_candidate_log_mass_ratio: float = -20.0
    """For keeping a mode during warm-up, when masses are conditional on preliminary population values."""
    min_jump_log_mass_ratio: float = -7.0
    """For including a mode in the jump kernel."""
    min_dispersed_share: float = 0.02
    """A chain starts in each mode with this share of the mass, so that R-hat detects rejected jumps."""
    steps_per_jump: int = 3
    """At most one jump is proposed for this many leapfrog steps. Each costs one gradient."""

    # Sampling.
    acceptance_targets: tuple[float, ...] = (0.85, 0.95, 0.99)
    """Sampling restarts with the next target after a divergence, or if long chains disagree."""
    check_interval: int = 100
    """The number of draws between checks for divergences."""
    max_extension_factor: float = 3.0
    """Chains that would have to grow by more than this factor are tuned again, and their draws discarded."""

    # Surrogate targets.
    surrogate_burn_in_count: int = 25
    """Corrected draws that are discarded after warm-up, which samples the surrogate."""

    @property
    def min_warmup_draw_count(self) -> int:
        exploration_count = self.min_exploration_window_count * self.exploration_draw_count
        adaptation_count = sum(self.adaptation_draw_counts[: self.min_adaptation_window_count])
        return exploration_count + adaptation_count + self.step_size_draw_count
