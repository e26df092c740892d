"""The verdict states ties, losses and unreliable scores."""

import re

import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis.comparison.result import HeldOut
from tests.stored_fits import build_converged_fit, build_scores, load_laplace_fit, load_observer_fit

TRIAL_COUNT = 120


def build_comparison(rival_advantage, rival=None, held_out=None, **diagnostics):
    fits = {"decaying": build_converged_fit(load_observer_fit())}
    fits["rival"] = rival or build_converged_fit(load_laplace_fit())
    scores = {
        "decaying": build_scores(TRIAL_COUNT, **diagnostics),
        "rival": build_scores(TRIAL_COUNT, rival_advantage, seed=1),
    }
    return egs.Comparison(fits, False, scores, held_out or {})


@pytest.mark.parametrize(
    ("rival_advantage", "expected"),
    [
        (0.001, "A tie: rival scores highest.*level with the best rival"),
        (1, "rival predicts best.*Search loses: its best version, decaying, trails by 120 nats"),
        (-1, "decaying predicts best.*by 120 nats.*beats every rival"),
    ],
)
def test_verdict_states_the_outcome(rival_advantage, expected):
    assert re.match(expected, build_comparison(rival_advantage).verdict)


def test_verdict_warns_of_pareto_k_above_the_limit_for_the_draw_count():
    assert build_comparison(0, pareto_k=0.8).verdict.startswith("Some trials are too influential")
    assert "Pareto k" not in build_comparison(0, pareto_k=0.6).verdict
    assert (
        "decaying (120 with Pareto k above 0.50)" in build_comparison(0, pareto_k=0.6, draw_count=100).verdict
    )


def test_verdict_calls_a_laplace_fit_approximate_and_not_unconverged():
    verdict = build_comparison(-1, rival=load_laplace_fit()).verdict
    assert verdict.startswith("The fits of rival are approximate")
    assert "did not converge" not in verdict


@pytest.mark.parametrize(
    ("rival_advantage", "expected"),
    [(-1, "agrees."), (0.001, "puts rival first, but not clearly."), (1, "puts rival first.")],
)
def test_verdict_says_whether_held_out_prediction_agrees(rival_advantage, expected):
    scores = {
        "decaying": build_scores(TRIAL_COUNT).elpd,
        "rival": build_scores(TRIAL_COUNT, rival_advantage).elpd,
    }
    held_out = {"later": HeldOut(pd.DataFrame(scores), dict.fromkeys(scores, True))}
    assert build_comparison(-1, held_out=held_out).verdict.endswith(expected)
