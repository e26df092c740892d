"""Combine parameter specifications with the formulas, priors and values that users give."""

from collections.abc import Iterable, Mapping
from math import inf, log
from typing import Any

import numpy as np
from jax.core import Tracer
from numpyro.distributions import constraints

from egs_ppl.core.parameter import POSITIVE, REAL, SHARED, WIDE, Parameter, ParameterSpecs
from egs_ppl.core.prior_counts import compute_prior_counts, compute_strength_and_bias
from egs_ppl.core.prior_spec import Prior, PriorLike, PriorSpec, get_bounds, parse_prior
from egs_ppl.core.structure import Effect, ModelStructure
from egs_ppl.utils.errors import InputError, get_option


def apply_formulas(parameters: Mapping[str, Parameter], structure: ModelStructure) -> ParameterSpecs:
    """Return the specifications of `parameters`, each followed by those of its formula's coefficients.

    Raises:
        InputError: If a formula names a parameter that is not among `parameters`.
    """
    for name in list_formula_parameters(structure):
        get_option(parameters, name, "parameter in a formula,")
    specs = ParameterSpecs()
    for name, parameter in parameters.items():
        specs[name] = parameter
        if name in structure.varying_parameters and parameter.spread == SHARED:
            specs[name] = parameter._replace(spread=WIDE)
        for effect in structure.get_effects(name).values():
            specs[effect.name] = _build_coefficient_spec(effect, parameter)
    return specs


def list_formula_parameters(structure: ModelStructure) -> list[str]:
    """Return the names of the parameters that have a formula."""
    return [*structure.varying_parameters, *(effect.parameter for effect in structure.effects)]


def fix_spreads(
    parameters: Mapping[str, Parameter], names: Iterable[str], spread: str, structure: ModelStructure
) -> dict[str, Parameter]:
    """Return `parameters` with the default spread of `names` replaced, unless they have a formula."""
    replaced = set(names) - set(list_formula_parameters(structure))
    return {
        name: parameter._replace(spread=spread) if name in replaced else parameter
        for name, parameter in parameters.items()
    }


def get_default_values(specs: Mapping[str, Parameter]) -> dict[str, float]:
    """Return the values for simulating, with `phi` and `theta` in place of their strength and bias."""
    values = {name: float(parameter.default) for name, parameter in specs.items()}
    counts = {name: round(value, 12) for name, value in compute_prior_counts(values).items()}
    del values["prior_strength"], values["prior_bias"]
    return counts | values


def resolve_priors(
    specs: Mapping[str, Parameter], overrides: Mapping[str, PriorLike] | None = None
) -> dict[str, Prior]:
    """Return the prior of each parameter and of each `<name>_spread`.

    Args:
        specs: The parameters and their default priors.
        overrides: The user's priors. A fixed parameter has no spread unless one is given.

    Raises:
        InputError: If an override has an unknown name, or lies outside its parameter's domain.
    """
    domains = {name: parameter.domain for name, parameter in specs.items()}
    domains |= {f"{name}_spread": POSITIVE for name in specs}
    priors = {}
    for name, override in _replace_prior_counts(overrides or {}).items():
        priors[name] = _validate_prior(name, override, get_option(domains, name, "prior"))
    for name, parameter in specs.items():
        prior = priors.setdefault(name, parse_prior(name, parameter.prior))
        default_spread = parameter.spread if isinstance(prior, PriorSpec) else 0
        spread = priors.setdefault(f"{name}_spread", parse_prior(name, default_spread))
        if prior in get_bounds(parameter.domain):
            _validate_fixed_at_bound(name, prior, spread, specs)
    return {name: priors[name] for name in domains}


def validate_values(values: Mapping[str, Any], specs: Mapping[str, Parameter]) -> None:
    """Raise `InputError` for a value outside its domain in `specs`. Any other name must be positive.

    Values that JAX is tracing are not checked.
    """
    arrays = {name: np.asarray(x, float) for name, x in values.items() if not isinstance(x, Tracer)}
    if "phi" in arrays and "theta" in arrays:
        for phi, theta in np.broadcast(arrays["phi"], arrays["theta"]):
            if not 0 < theta < phi < inf:
                raise InputError(
                    f"theta must be above 0 and below phi, but phi is {phi:g} and theta is {theta:g}."
                )
    for name, array in arrays.items():
        domain = specs[name].domain if name in specs else POSITIVE
        for value in np.unique(array):
            _validate_prior(name, float(value), domain)


def _build_coefficient_spec(effect: Effect, parameter: Parameter) -> Parameter:
    """A large change in the column may move the parameter by its prior SD, or by 1 on the unbounded scale."""
    prior = parse_prior(effect.parameter, parameter.prior)
    large_change = 1.0
    if parameter.domain == REAL and isinstance(prior, PriorSpec):
        large_change = prior.build_scipy_distribution().std()
    sd = large_change / effect.span
    spread = f"LogNormal({log(sd / 6):.2f}, 0.7)" if effect.varies_by_participant else SHARED
    meaning = f"effect of {effect.column} on {effect.parameter}"
    return Parameter(meaning, parameter.unbounded_unit, REAL, 0, f"Normal(0, {sd:.2g})", spread)


def _replace_prior_counts(overrides: Mapping[str, PriorLike]) -> dict[str, PriorLike]:
    """Convert fixed `phi` and `theta` to their strength and bias."""
    others = dict(overrides)
    counts: dict[str, Prior] = {
        name: parse_prior(name, others.pop(name)) for name in ("phi", "theta") if name in others
    }
    if not counts:
        return others
    are_both_fixed = all(isinstance(counts.get(name), float) for name in ("phi", "theta"))
    if not are_both_fixed or others.keys() & {"prior_strength", "prior_bias"}:
        raise InputError(
            "phi and theta are fitted through prior_strength = phi + theta and prior_bias = "
            "(phi - theta) / (phi + theta). Give priors for those, or else fix both phi and theta to numbers."
        )
    validate_values(counts, {})
    return others | compute_strength_and_bias(**counts)


def _validate_fixed_at_bound(name: str, value: Prior, spread: Prior, specs: Mapping[str, Parameter]) -> None:
    if spread != 0:
        raise InputError(f"{name} is fixed at its limit of {value}, so {name}_spread must be 0.")
    if any(other.startswith(f"{name}(") for other in specs):
        raise InputError(f"{name} is fixed at its limit of {value}, so it cannot have a formula.")
    if name in ("residual_sd", "residual_tail"):
        raise InputError(f"{name} must be above 0 in a fit.")


def _validate_prior(name: str, prior: PriorLike, domain: constraints.Constraint) -> Prior:
    parsed = parse_prior(name, prior)
    low, high = parsed.support if isinstance(parsed, PriorSpec) else (parsed, parsed)
    minimum, maximum = get_bounds(domain)
    if name in ("prior_strength", "prior_bias") and parsed in (minimum, maximum):
        raise InputError(f"{name} cannot be {parsed:g}: theta must be above 0 and below phi.")
    if low < minimum or high > maximum:
        limits = f"be at least {minimum:g}" if maximum == inf else f"lie between {minimum:g} and {maximum:g}"
        cause = f"but {parsed} extends beyond that" if isinstance(parsed, PriorSpec) else f"not {parsed:g}"
        raise InputError(f"{name} must {limits}, {cause}.")
    return parsed
