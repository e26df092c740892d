import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from egs_ppl.mcmc.estimators import GradientSample, estimate_metric, estimate_participant_likelihoods
from egs_ppl.mcmc.preconditioner import ConditionalStandardization, Preconditioner, create_preconditioner
from egs_ppl.mcmc.target import Position
from tests.mcmc.targets import INITIALIZATION, HierarchicalTarget


def test_conditional_standardization_inverse_and_log_jacobian_match_autodiff():
    generator = np.random.default_rng(0)
    parameters = create_preconditioner(INITIALIZATION)._replace(metric_factor=np.tril(np.ones((3, 3))))
    perturbed = {
        name: getattr(parameters, name) + 0.3 * generator.normal(size=getattr(parameters, name).shape)
        for name in ("intercept", "coupling", "mixing", "offset")
    }
    bijector = ConditionalStandardization(HierarchicalTarget(), parameters._replace(**perturbed))

    @jax.jit
    def compute_errors(standard):
        position, log_jacobian = bijector.forward(standard)
        jacobian = jax.jacfwd(lambda x: ravel_pytree(bijector.forward(x)[0])[0])(standard)
        return jnp.linalg.slogdet(jacobian)[1] - log_jacobian, bijector.inverse(position) - standard

    for standard in generator.normal(size=(5, parameters.dimension)):
        log_jacobian_error, round_trip_errors = compute_errors(standard)
        assert float(log_jacobian_error) == pytest.approx(0, abs=1e-9)
        np.testing.assert_allclose(round_trip_errors, 0, atol=1e-9)


def test_estimators_recover_gaussian_from_few_draws():
    generator = np.random.default_rng(0)
    covariance = np.array([[4.0, 1.5], [1.5, 1.0]])
    precision = np.array([4.0, 9.0])
    expected = {
        "information": np.array([[3.0, 1.0], [1.0, 2.0]]),
        "coupling": np.array([[0.5, 0.0], [-1.0, 2.0]]),
        "intercept": np.array([1.0, -2.0]),
        "mixing": np.array([[1.0, 0.5], [0.0, 1.0]]),
        "offset": np.array([0.3, -0.2]),
    }
    population = generator.normal(size=(30, 2))
    population -= population.mean(0)
    participant = generator.normal(size=(30, 1, 2))
    deviations = (participant - population[:, None]) @ expected["mixing"].T + expected["offset"]
    participant_gradient = expected["intercept"] - participant @ expected["information"]
    participant_gradient += (population @ expected["coupling"].T)[:, None]
    participant_gradient -= (precision * deviations) @ expected["mixing"]
    gradient = Position(-population @ np.linalg.inv(covariance), participant_gradient)
    draws = GradientSample(
        Position(population, participant), gradient, deviations, precision * deviations, population
    )
    differences = jax.tree.map(lambda values: values[1:9] - values[:1], draws)
    initial = Preconditioner(np.zeros(2), np.eye(2), None, None, np.zeros((1, 2, 2)), None, None)

    for is_stationary in (False, True):
        actual = estimate_participant_likelihoods(
            initial, draws, differences, np.ones(2, bool), is_stationary
        )
        for name, values in expected.items():
            np.testing.assert_allclose(getattr(actual, name), [values], atol=1e-3, err_msg=name)
        factor = estimate_metric(initial, differences, draws if is_stationary else None).metric_factor
        np.testing.assert_allclose(factor @ factor.T, covariance, rtol=0.1)
