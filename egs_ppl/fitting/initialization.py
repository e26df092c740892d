"""Where the chains start: at the default priors' medians, with the mean and SD of each participant's RTs."""

import numpy as np
from jaxtyping import Float

from egs_ppl.core.displays import Displays
from egs_ppl.core.prior_spec import PriorSpec, get_bounds
from egs_ppl.fitting.coordinates import Coordinates, linearize_transform
from egs_ppl.mcmc.target import Initialization, Position
from egs_ppl.models.reparameterization import list_variance_sources

_TYPICAL_RT_SD_MS = 100.0


def initialize_position(coordinates: Coordinates, displays: Displays) -> Initialization:
    """Return a plausible position and a scale for each coordinate. `displays` are unarranged host arrays."""
    population_names = list(coordinates.population_priors)
    participant_names = coordinates.participant_names
    population, derivatives = np.array([coordinates.linearize(name) for name in population_names]).T
    is_real = np.array([coordinates.is_real(name) for name in population_names])
    population_scales = np.array([_get_scale(coordinates, name) for name in population_names])
    population_scales /= np.where(is_real, np.abs(derivatives), 1)
    rows = (displays.participant_count, 1)
    participant = np.tile(
        [_get_unbounded_typical_value(coordinates, name) for name in participant_names], rows
    )
    participant_scales = np.tile([_get_scale(coordinates, name) for name in participant_names], rows)

    mean_rt, rt_sd = _compute_rt_moments(displays)
    if "mu0" in participant_names:
        participant[:, participant_names.index("mu0")] = mean_rt
    elif "mu0" in population_names:
        index = population_names.index("mu0")
        population[index] += (mean_rt.mean() - coordinates.get_typical_value("mu0")) / derivatives[index]
    variance_sources = list_variance_sources(coordinates.specs)
    if coordinates.can_shift_jointly(variance_sources):
        log_ratio = np.log(rt_sd / coordinates.get_typical_value("residual_tail"))
        population += np.isin(population_names, variance_sources) * log_ratio.mean()
        participant += np.isin(participant_names, variance_sources) * log_ratio[:, None]

    return Initialization(
        position=Position(population, participant),
        scales=Position(population_scales, participant_scales),
        observation_counts=np.bincount(displays.participant, displays.trials.observed_mask, rows[0]),
        is_direct=np.array(
            [name.removesuffix("_spread") not in participant_names for name in population_names]
        ),
        is_coupled=np.array([not name.endswith("_spread") for name in population_names]),
    )


def _get_unbounded_typical_value(coordinates: Coordinates, name: str) -> float:
    bounds = get_bounds(coordinates.specs[name].domain)
    return linearize_transform(coordinates.get_typical_value(name), *bounds)[0]


def _get_scale(coordinates: Coordinates, name: str) -> float:
    """A large change on the unbounded scale."""
    default = coordinates.default_priors[name]
    if coordinates.is_real(name) and isinstance(default, PriorSpec):
        return default.build_scipy_distribution().std() / 2
    return 1.0


def _compute_rt_moments(displays: Displays) -> tuple[Float[np.ndarray, " participants"], ...]:
    """Each participant's mean and SD with a target. One typical trial is added, for those who have few."""
    is_selected = displays.trials.observed_mask & displays.trials.is_present
    participant = displays.participant[is_selected]
    rt = displays.trials.rt[is_selected].astype(float)
    count = displays.participant_count
    trial_counts = np.bincount(participant, minlength=count) + 1
    mean = (np.bincount(participant, rt, count) + rt.mean()) / trial_counts
    squares = np.bincount(participant, (rt - mean[participant]) ** 2, count) + _TYPICAL_RT_SD_MS**2
    return mean, np.sqrt(squares / trial_counts)
