"""Select the number of components of the exact learner, which depends on the parameters and on the trials."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real

import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike

from egs_ppl.core.parameter import Parameters
from egs_ppl.equations.learning.base import TrialStatistics
from egs_ppl.equations.learning.exact import Exact, FilterResult
from egs_ppl.execution.compilation import compile_function
from egs_ppl.execution.cpu_kernels import mark_kernel
from egs_ppl.utils.errors import InputError

TOLERANCE = 1e-4
"""By default, the largest error in any rate on any trial."""

MIN_COMPONENTS = 32


def validate_tolerance(tolerance: float, minimum: float = 0) -> None:
    """Raise `InputError` unless `minimum <= tolerance < 1`."""
    if not isinstance(tolerance, Real) or not minimum <= tolerance < 1:
        raise InputError(f"tolerance must be at least {minimum:g} and below 1, not {tolerance}.")


def select_component_count[Result](
    run_fn: Callable[[int], tuple[ArrayLike, Result]],
    tolerance: float,
    trial_count: int,
    component_count: int = MIN_COMPONENTS,
) -> tuple[int, Result]:
    """Double the components until that changes no monitored value by more than half the tolerance.

    The error falls about as 1 / components^2, so the smaller count is then within the tolerance.

    Args:
        run_fn: Takes a component count, and returns the values to monitor and a result.
        tolerance: At 0, no components are merged.
        trial_count: Of the longest session. With as many components nothing is merged, so the search ends.
        component_count: The first to try.

    Returns:
        The smaller count, and the result of the larger.
    """
    while tolerance == 0 and component_count < trial_count:
        component_count *= 2
    values, result = run_fn(component_count)
    while component_count < trial_count:
        refined_values, result = run_fn(2 * component_count)
        if np.abs(np.asarray(refined_values) - np.asarray(values)).max() <= tolerance / 2:
            break
        component_count *= 2
        values = refined_values
    return component_count, result


def filter_within_tolerance(
    tolerance: float, learner: Exact, trials: TrialStatistics, parameters: Mapping[str, Array | float]
) -> tuple[Exact, FilterResult]:
    """Return the learner with enough components for these trials and parameters, and its result."""

    def run(component_count: int) -> tuple[ArrayLike, FilterResult]:
        result = compile_function(_filter_trials)(
            replace(learner, components=component_count), trials, parameters
        )
        return result.rates, result

    starts = np.flatnonzero(trials.starts_session)
    max_session_length = np.diff(starts, prepend=0, append=len(trials.starts_session)).max()
    component_count, result = select_component_count(run, tolerance, int(max_session_length))
    return replace(learner, components=component_count), result


def _filter_trials(learner: Exact, trials: TrialStatistics, parameters: Parameters) -> FilterResult:
    return mark_kernel(learner.filter_trials)(trials, parameters)
