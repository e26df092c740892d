"""The coordinates that a model gives the sampler must leave its density unchanged."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from numpyro.infer.util import log_density

import egs_ppl as egs
from egs_ppl.core.priors import resolve_priors
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.fitting.initialization import initialize_position
from egs_ppl.fitting.posterior import Posterior
from egs_ppl.models.context import Dataset
from tests.models.helpers import build_trials, encode_with_percept, jit_unoptimized

BOUNDED = {"mu0": "Uniform(200, 700)", "prior_strength": "Uniform(2, 90)"}
MIXED = {"mu0_spread": 0, "prior_bias_spread": 0.3, "change_probability": 0.3, "mu1_spread": "HalfNormal(1)"}

DETECTION = egs.Paradigm(
    "red among green, or the reverse",
    [
        egs.display(
            size, {"color": one}, {"color": other}, target_present=present, target_location=size + present
        )
        for one, other in (("red", "green"), ("green", "red"))
        for size in (2, 7)
        for present in (True, False)
    ],
)
FORMULAS = ["mu1 ~ participant", "absent_cost ~ (set_size|participant)", "lapse ~ set_size"]


@pytest.mark.parametrize(
    ("paradigm", "participant_count", "overrides", "formulas"),
    [
        ("priming-of-popout", 1, BOUNDED, ()),
        ("priming-of-popout", 2, MIXED, ()),
        (DETECTION, 2, {}, FORMULAS),
    ],
    ids=["bounded", "mixed", "detection"],
)
def test_evaluate_equals_model_density_plus_log_jacobian(
    paradigm, participant_count, overrides, formulas, float64
):
    observer = egs.Observer()
    trials = build_trials(paradigm, 20, participant_count)
    displays, rt = encode_with_percept(trials, formulas=formulas)
    priors = resolve_priors(observer.get_parameter_specs(displays.structure), overrides)
    posterior = Posterior(observer, displays.structure, tuple(priors.items()), participant_count)
    coordinates = posterior.coordinates
    initialization = initialize_position(coordinates, jax.device_get(displays))
    origin, unravel = ravel_pytree(initialization.position)

    def compute_sites(vector, displays):
        dataset = Dataset(displays, BatchStrategy(displays.participant, participant_count))
        evaluation = posterior.evaluate(unravel(vector), dataset)
        sites = {name: evaluation.values[name] for name in coordinates.population_priors}
        for name in coordinates.participant_names:
            link = coordinates.specs.get_link(name)
            sites[f"{name}_unbounded"] = link.inv(evaluation.values[f"{name}_participant"])
        return ravel_pytree(sites)[0], (sites, evaluation.log_density)

    @jit_unoptimized
    def compute_difference(vector, displays):
        jacobian, (sites, actual) = jax.jacfwd(compute_sites, has_aux=True)(vector, displays)
        expected, _ = log_density(egs.observer_model, (displays, rt, observer, overrides), {}, sites)
        return expected + jnp.linalg.slogdet(jacobian)[1] - actual

    scales = np.asarray(ravel_pytree(initialization.scales)[0])
    vectors = np.asarray(origin) + 0.2 * scales * np.random.default_rng(0).normal(size=(5, origin.size))
    assert np.ptp([compute_difference(vector, displays) for vector in vectors]) < 1e-7
