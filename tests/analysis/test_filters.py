import json

import jax
import numpy as np
import pandas as pd
import pytest
import typer
from numpy.testing import assert_allclose
from scipy.special import betaln
from typer.testing import CliRunner

import egs_ppl as egs
from egs_ppl.cli.filters import filters
from egs_ppl.models.percept import FrontEnd
from inference.fixed_parameters import build_fixed_context
from tests.compilation import jit_unoptimized
from tests.exact_references import compute_unpruned_rates

pytestmark = pytest.mark.usefixtures("unoptimized")


def create_table():
    is_red = np.random.default_rng(0).random(60) < 0.5
    return pd.DataFrame(
        {
            "participant": np.tile(["a", "<b>"], 30),
            "set_size": 4,
            "target_present": np.arange(60) % 7 > 0,
            "target_color": np.where(is_red, "red", "green"),
            "distractor_color": np.where(is_red, "green", "red"),
        }
    )


def test_compare_filters_measures_in_a_simulated_environment_match_reference_loops():
    comparison = egs.compare_filters(trials=60, change_probability=0.1, phi=3, theta=1, mu1=40)
    spike_counts = comparison.exact.spike_counts
    observation_counts = comparison.exact.observation_counts
    exact_rates = compute_unpruned_rates(spike_counts, observation_counts, 3, 1, 0.1)
    prior = np.array([[1.0, 1], [3, 3]])

    def run_decaying_learner(change):
        """Return the RMS difference from the exact rates, and the predictive log score."""
        alpha = prior
        beta = prior[::-1]
        rates = []
        log_score = 0
        for spikes, observations in zip(spike_counts, observation_counts[..., None], strict=True):
            rates.append(alpha / (alpha + beta))
            failures = observations - spikes
            log_score += (betaln(alpha + spikes, beta + failures) - betaln(alpha, beta)).sum()
            alpha = change * prior + (1 - change) * (alpha + spikes)
            beta = change * prior[::-1] + (1 - change) * (beta + failures)
        return np.sqrt(np.mean((rates - exact_rates) ** 2)), log_score

    measures = comparison.measures
    rate_difference, log_score = run_decaying_learner(0.1)
    best_decay = min(np.arange(101) / 100, key=run_decaying_learner)
    rank_differences = comparison.ranks["decaying"] - comparison.ranks["exact"]
    assert measures["rate_gap"] == pytest.approx(rate_difference, abs=1e-4)
    assert measures["log_score_loss"] == pytest.approx(
        (comparison.exact.log_marginal_likelihood - log_score) / 60
    )
    assert measures["best_decay"] == pytest.approx(best_decay, abs=0.01)
    assert measures["ms_bias"] == pytest.approx(40 * rank_differences.mean())
    assert measures["exact_error"] < measures["decaying_error"]
    assert not comparison.holds


def test_compare_filters_with_a_strong_prior_and_little_evidence_finds_a_good_approximation():
    comparison = egs.compare_filters(trials=60, evidence_per_item=1)
    assert comparison.holds
    assert "is a good approximation" in comparison.verdict


def test_compare_filters_returns_the_beliefs_and_ranks_of_the_selected_participant():
    trials = create_table()
    comparison = egs.compare_filters(trials, participant="<b>")
    displays, _ = jax.device_get(egs.encode(trials[trials["participant"] == "<b>"], history=()))
    percept = FrontEnd().precompute(displays)
    stream = np.moveaxis(percept.activity_sums, -1, 0), percept.item_counts.T
    assert_allclose(comparison.exact.rates, compute_unpruned_rates(*stream, 25, 10, 0.3), rtol=0, atol=1e-5)

    @jit_unoptimized
    def predict_ranks(displays):
        observer = egs.Observer()
        return observer(build_fixed_context(observer, displays, {})).quantities["expected_rank"]

    expected_ranks = np.where(displays.trials.is_present, predict_ranks(displays), np.nan)
    assert_allclose(comparison.ranks["decaying"], expected_ranks, rtol=1e-4)


@pytest.mark.parametrize("with_data", [False, True])
def test_filters_command_writes_a_page_and_json(tmp_path, with_data):
    page = tmp_path / "page.html"
    app = typer.Typer()
    app.command()(filters)
    create_table().to_csv(tmp_path / "trials.csv", index=False)
    source = [str(tmp_path / "trials.csv"), "--participant", "<b>"] if with_data else ["--trials", "60"]
    result = CliRunner().invoke(app, [*source, "-o", str(page), "--set", "lambda=0.1", "--json"])
    printed = json.loads(result.stdout)
    text = page.read_text()
    assert printed["settings"]["change_probability"] == 0.1
    assert ("exact_error" in printed["measures"]) == ("in a simulated environment" in text) != with_data
    assert text.count("<img") == 3
    assert "<b>" not in text
    assert ("&lt;b&gt;" in text) == with_data


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (None, {"learner": "decaying"}, "Unknown exact learner"),
        (None, {"participant": "a"}, "participant: only for trial data"),
        (None, {"evidence_per_item": 0.5}, "counts spikes"),
        (None, {"mu0": 300}, "Unknown parameter"),
        (None, {"phi": "x"}, "phi must be a number"),
        (None, {"set_size": 1}, "set_size must be"),
        (create_table(), {"trials": 10}, "trials: only for a simulated environment"),
        (create_table(), {"participant": "c"}, "no participant 'c'"),
    ],
)
def test_compare_filters_invalid_input_raises(source, options, message):
    with pytest.raises(egs.InputError, match=message):
        egs.compare_filters(source, **options)
