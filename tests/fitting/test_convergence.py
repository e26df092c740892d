import numpy as np
import pytest
import xarray as xr

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.fitting.convergence import Convergence
from egs_ppl.fitting.summary import find_prior_dominated_parameters, summarize_posterior


def diagnose_draws(draws=500, population_offset=0.0, participant_offset=0.0, divergences=0):
    generator = np.random.default_rng(0)
    first_chain = (np.arange(4) == 0)[:, None]
    participant = generator.normal(size=(4, draws, 2))
    participant[..., 1] += participant_offset * first_chain
    variables = {
        "mu0": (("chain", "draw"), generator.normal(size=(4, draws))),
        "mu1": (("chain", "draw"), generator.normal(size=(4, draws)) + population_offset * first_chain),
        "mu0_participant": (("chain", "draw", "participant"), participant),
    }
    diverging = (np.arange(4 * draws) < divergences).reshape(4, draws)
    return Convergence.from_draws(
        xr.Dataset(variables, {"participant": ["p1", "p2"]}),
        xr.Dataset({"diverging": (("chain", "draw"), diverging)}),
    )


def test_convergence_independent_draws_converge():
    assert diagnose_draws().converged
    assert diagnose_draws().min_ess == pytest.approx(2000, rel=0.2)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ({"draws": 50}, "needs more draws"),
        ({"population_offset": 3}, "disagree about mu1, and more draws will not fix that"),
        ({"participant_offset": 3}, "Look at the RTs of: p2."),
        ({"divergences": 1}, "Divergences mean"),
    ],
)
def test_verdict_each_fault_has_its_own_advice(fault, advice):
    assert not diagnose_draws(**fault).converged
    assert advice in diagnose_draws(**fault).verdict


def test_summarize_posterior_reports_narrowing_and_shift():
    prior = np.random.default_rng(0).normal(size=(4, 2000))
    posterior = xr.Dataset({"mu0": (("chain", "draw"), 1.349 + prior / 4), "mu1": (("chain", "draw"), prior)})
    summary = summarize_posterior(posterior, {"mu0": prior, "mu1": prior}, ParameterSpecs())
    np.testing.assert_allclose(summary[["narrowing", "shift"]], [[0.75, 1], [0, 0]], atol=0.03)
    assert find_prior_dominated_parameters(summary) == ["mu1"]
