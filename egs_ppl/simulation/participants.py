"""The parameter values of simulated participants."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

from egs_ppl.core.items import DisplayDesign
from egs_ppl.core.prior_counts import compute_prior_counts, compute_strength_and_bias
from egs_ppl.core.priors import get_default_values, validate_values
from egs_ppl.core.structure import MAX_SMALL_SET_SIZE, ModelStructure
from egs_ppl.encoding.history import select_history_terms
from egs_ppl.encoding.items import describe_displays
from egs_ppl.encoding.stimuli import find_distinct_displays
from egs_ppl.equations.learning.location_map import LOCATION_MAP_PARAMETERS
from egs_ppl.equations.observation.history import HISTORY_PARAMETERS
from egs_ppl.equations.observation.response import LARGE_DISPLAY_PARAMETERS
from egs_ppl.experiments.table import is_detection
from egs_ppl.models.observer import Observer
from egs_ppl.models.parameter_table import SHARED_PARAMETERS
from egs_ppl.utils.errors import InputError, get_option

FIXED_THRESHOLD_PARAMETERS = ("quit_threshold", "quit_slope")
"""a and b of the stopping rule, in place of the misses that set them."""

_PARAMETERS_BY_TERM = {"location": LOCATION_MAP_PARAMETERS, **HISTORY_PARAMETERS}

_FULL_DESIGN = DisplayDesign(
    angle_dimensions=("orientation",),
    features_vary=True,
    target_dimension_varies=True,
    set_size_varies=True,
    has_lone_targets=True,
    has_singleton_locations=True,
    has_neighbours=True,
)

type ParticipantValues = dict[str, Float[np.ndarray, " participants"]]


def list_parameter_names(observer: Observer, design: DisplayDesign | None = _FULL_DESIGN) -> dict[str, None]:
    """Return the names that can be set for displays of this design, in the form that `get_option` takes."""
    full_structure = ModelStructure(
        has_large_displays=True,
        is_detection=True,
        has_errors=True,
        history=tuple(_PARAMETERS_BY_TERM),
        design=design,
    )
    names = [*observer.get_parameter_specs(full_structure), "error_cost"]
    spreads = [f"{name}_spread" for name in names]
    return dict.fromkeys(["phi", "theta", *names, *FIXED_THRESHOLD_PARAMETERS, *spreads])


def select_simulated_structure(
    observer: Observer, given_names: Iterable[str], trials: pd.DataFrame
) -> ModelStructure:
    """History terms, and errors without absent targets, are simulated only if a parameter is given."""
    names = {name.removesuffix("_spread") for name in given_names}
    if "quit_priming" in names:
        names.add("response_repetition")
    history = [term for term, parameters in _PARAMETERS_BY_TERM.items() if names & parameters.keys()]
    is_large = trials["set_size"].max() > MAX_SMALL_SET_SIZE
    history_terms = select_history_terms(trials, history)
    design = None
    if observer.needs_design:
        design = describe_displays(trials, find_distinct_displays(trials)[0], "location" in history_terms)
    return ModelStructure(
        has_large_displays=bool(is_large or names.intersection(LARGE_DISPLAY_PARAMETERS)),
        is_detection=is_detection(trials),
        has_errors=is_detection(trials) or bool(names & {"motor_error", "error_cost"}),
        history=history_terms,
        design=design,
    )


def draw_participant_values(
    generator: np.random.Generator,
    observer: Observer,
    given: Mapping[str, ArrayLike],
    participant_count: int,
    structure: ModelStructure = ModelStructure(),
) -> ParticipantValues:
    """Return all of the model's parameters, and any of `FIXED_THRESHOLD_PARAMETERS` that were given."""
    specs = observer.get_parameter_specs(structure)
    values = _convert_given_values(observer, given, participant_count, structure)
    threshold = {name: values.pop(name) for name in FIXED_THRESHOLD_PARAMETERS if name in values}
    _validate_combination(values, threshold)
    available = {**SHARED_PARAMETERS, **observer.get_learner().parameters, **specs}
    defaults = {
        name: np.full(participant_count, value) for name, value in get_default_values(available).items()
    }
    values = defaults | values
    validate_values(values, available)
    values = compute_strength_and_bias(values["phi"], values["theta"]) | values

    result = {}
    for name in specs:
        deviation = values.get(f"{name}_spread", 0) * generator.standard_normal(participant_count)
        link = specs.get_link(name)
        result[name] = np.array(link(link.inv(values[name]) + deviation) if deviation.any() else values[name])
    return result | compute_prior_counts(result) | threshold


def get_tuning_values(
    observer: Observer, structure: ModelStructure, values: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Return a fitted front end's parameters as scalars. Raises `InputError` if participants differ."""
    names = observer.perception.get_parameters(structure)
    for name in (name for name in names if np.ptp(values[name])):
        raise InputError(f"{name} is a property of the stimuli, so all participants must have one value.")
    return {name: values[name][0] for name in names}


def _convert_given_values(
    observer: Observer, given: Mapping[str, ArrayLike], participant_count: int, structure: ModelStructure
) -> ParticipantValues:
    applicable = {"phi", "theta", *observer.get_parameter_specs(structure)}
    if structure.is_detection and "miss_rate" in applicable:
        applicable.update(FIXED_THRESHOLD_PARAMETERS)
    values = {}
    for name, value in given.items():
        get_option(list_parameter_names(observer, structure.design), name, "parameter")
        if name.removesuffix("_spread") not in applicable:
            if name in FIXED_THRESHOLD_PARAMETERS and structure.is_detection:
                raise InputError(f"{name} does not apply to the race, which has quit_increment.")
            verb = "cannot" if structure.is_detection else "can"
            raise InputError(f"{name} applies only where targets {verb} be absent.")
        try:
            values[name] = np.broadcast_to(np.asarray(value, float), participant_count)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{name} must be a number, or one for each of {participant_count} participants."
            ) from error
    return values


def _validate_combination(values: ParticipantValues, threshold: ParticipantValues) -> None:
    if not np.isfinite(np.array(list(threshold.values()))).all():
        raise InputError(f"{' and '.join(threshold)} must be finite.")
    if threshold and ("quit_threshold" not in threshold or values.keys() & {"miss_rate", "miss_slope"}):
        raise InputError(
            "Give quit_threshold, with any quit_slope, or else miss_rate and miss_slope, not both."
        )
    if values.keys() & {"phi", "theta"} and values.keys() & {"prior_strength", "prior_bias"}:
        raise InputError("Give phi and theta, or else prior_strength and prior_bias, not both.")
