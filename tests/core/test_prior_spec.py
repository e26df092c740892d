import numpy as np
import numpyro.distributions as dist
import pytest

from egs_ppl.core.prior_spec import FAMILIES, parse_prior
from tests.compilation import jit_unoptimized

EXAMPLES = [
    dist.Beta(2, 5),
    dist.Exponential(3),
    dist.Gamma(2, 4),
    dist.HalfCauchy(2),
    dist.HalfNormal(2),
    dist.InverseGamma(3, 2),
    dist.LogNormal(-1, 0.5),
    dist.Normal(1, 2),
    dist.StudentT(3, 1, 2),
    dist.TruncatedNormal(1, 2, low=0),
    dist.TruncatedNormal(1, 2, low=0, high=0.75),
    dist.Uniform(0.125, 0.75),
]


@pytest.mark.parametrize("given", EXAMPLES, ids=lambda prior: type(prior).__name__)
def test_parse_prior_round_trips_through_text(given):
    stored = parse_prior("x", str(parse_prior("x", given)))
    points = np.array([0.2, 0.6])

    @jit_unoptimized
    def compute_log_densities(points):
        return stored.build_distribution().log_prob(points), given.log_prob(points)

    actual, expected = compute_log_densities(points)
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    np.testing.assert_allclose(stored.build_scipy_distribution().logpdf(points), expected, atol=1e-5)


def test_examples_cover_every_family():
    assert {parse_prior("x", given).name for given in EXAMPLES} == set(FAMILIES)
