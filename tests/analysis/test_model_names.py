"""The default models suit the design, and each model gets only its own settings."""

import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.analysis.model_names import build_configs, select_default_models
from egs_ppl.simulation.simulate import build_trial_table


def build_design(name):
    return build_trial_table(name, seed=0, participants=1, trials=100, design=None).assign(rt=500.0)


@pytest.fixture(scope="module")
def priming():
    return build_design("priming-of-popout")


def test_default_models_depend_on_the_design(priming):
    assert "leaky-regression" in select_default_models(priming)
    assert "accumulator" not in select_default_models(priming)
    assert "accumulator" in select_default_models(build_design("priming-slope-rank"))
    expected = ["decaying", "no-history", "guided-search", "competitive-guided-search"]
    assert select_default_models(build_design("conjunction-search")) == expected
    blocked = priming.sort_values("target_color").drop(columns=["trial", "distractor_count"])
    detection = egs.read_trials(blocked.assign(target_present=np.arange(100) % 9 > 0))
    assert "guided-search" in select_default_models(detection)


def test_formulas_and_priors_go_to_each_model_that_has_the_parameter(priming):
    formulas = ["mu0 ~ target_color", "change_probability ~ target_color"]
    observer, rival = build_configs(
        priming, "decaying, One_Back", formulas, priors={"mu1": 30, "lapse": 0.01}
    ).values()
    assert observer.options["formulas"] == formulas
    assert rival.options["formulas"] == formulas[:1]
    assert observer.priors["mu1"] == 30
    assert "mu1" not in rival.priors
    assert observer.priors["lapse"] == rival.priors["lapse"] == 0.01
