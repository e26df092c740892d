"""Each claim holds at the default parameters, and fails where the model lacks the effect."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from egs_ppl.analysis.replications import robustness
from egs_ppl.analysis.replications.claims import Findings, check_above, check_below
from egs_ppl.analysis.replications.role_reversal import label_transitions
from egs_ppl.analysis.replications.run import FREE_PARAMETERS, REPLICATIONS
from egs_ppl.simulation.paradigms import display

LEARNING_DEPENDENT_NAMES = [
    "asymmetry",
    "distractor-ratio",
    "priming-of-popout",
    "target-distractor-priming",
    "streaks",
    "fixed-target-priming",
    "priming-slope-rank",
    "priming-slope-accumulator",
]


def test_bound_check_equals_a_one_sided_t_test():
    for shift in np.linspace(-1.5, 1.5, 31):
        values = pd.Series(np.random.default_rng(0).normal(3 + shift, 1, 20))
        for check, alternative in ((check_above, "greater"), (check_below, "less")):
            significant = stats.ttest_1samp(values, 3, alternative=alternative).pvalue < 0.001
            assert check(3, "", values).holds == significant
    assert not check_above(0, "", pd.Series([1e-10] * 20)).holds
    assert not check_below(0, "", pd.Series([np.nan] * 20)).holds


@pytest.mark.parametrize("name", REPLICATIONS)
def test_claim_holds_at_the_defaults_and_fails_on_shuffled_rts(name):
    trials = REPLICATIONS[name].simulate_trials(name, 1, FREE_PARAMETERS)
    findings = REPLICATIONS[name].analyze(trials)
    assert findings.holds, list(map(str, findings.checks))
    shuffled = trials.assign(rt=np.random.default_rng(0).permutation(trials["rt"]))
    assert not REPLICATIONS[name].analyze(shuffled).holds


@pytest.mark.parametrize("name", LEARNING_DEPENDENT_NAMES)
def test_claim_fails_without_learning(name):
    replication = REPLICATIONS[name]._replace(trial_count=min(REPLICATIONS[name].trial_count, 12_000))
    assert not replication.analyze(replication.simulate_trials(name, 1, {"change_probability": 1})).holds


def test_accumulator_claim_fails_under_the_rank_rule():
    trials = REPLICATIONS["priming-slope-rank"].simulate_trials("priming-slope-rank", 1, FREE_PARAMETERS)
    checks = REPLICATIONS["priming-slope-accumulator"].analyze(trials).checks
    assert [check.holds for check in checks] == [True, True, False, True, False]


def test_label_transitions_labels_each_relation():
    def build_display(red, green, color=None, tilt=None):
        kinds = {"color": "red", "orientation": red}, {"color": "green", "orientation": green}
        return display(16, {"color": color, "orientation": tilt}, *kinds)

    sequence = [
        (build_display(0, 90, "red", 45), None),
        (build_display(0, 90, "red", 45), ("repeated", "repeated", False)),
        (build_display(45, 90, "red", 0), ("role reversed", "role reversed", False)),
        (build_display(45, 90, "green", 45), ("new", "repeated", False)),
        (build_display(0, -45, "green", 90), ("role reversed", "new", False)),
        (build_display(90, 0), ("new", "new", False)),
        (build_display(90, 0, "red", 45), ("new", "repeated", True)),
    ]
    labelled = label_transitions(pd.DataFrame([row for row, _ in sequence]).assign(trial=range(1, 8)))
    assert labelled.loc[0, ["target", "distractors"]].isna().all()
    actual = labelled[["target", "distractors", "after_absent"]].itertuples(index=False, name=None)
    assert list(actual)[1:] == [expected for _, expected in sequence[1:]]


@pytest.mark.parametrize(("fails_above", "holds"), [(0.7, True), (0.6, False)])
def test_evaluate_sweeps_judges_only_the_claimed_range(fails_above, holds):
    def evaluate(setting):
        effects = dict.fromkeys(robustness.SWEPT_REPLICATIONS, 1)
        if setting.change_probability > fails_above:
            effects["asymmetry"] = -1
        return {
            name: Findings([check_above(0, "effect", pd.Series([effect] * 20))], [])
            for name, effect in effects.items()
        }

    findings, sweeps = robustness.evaluate_sweeps(evaluate, FREE_PARAMETERS)
    assert findings.holds == holds
    assert not sweeps[0].findings[1]["asymmetry"].holds
    assert len(sweeps[-1].findings) == 8
