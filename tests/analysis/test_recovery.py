"""The jobs of a recovery study, and the tables that combine their results. Nothing is sampled here."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import egs_ppl as egs
from egs_ppl.analysis.jobs import JobFailure
from egs_ppl.analysis.model_names import build_configs
from egs_ppl.analysis.recovery import plan as plan_module
from egs_ppl.analysis.recovery.designs import DesignSize, resize_design
from egs_ppl.analysis.recovery.experiment import simulate_experiment
from egs_ppl.analysis.recovery.plan import ConfusionKey, RecoveryKey, combine_results, plan_recovery
from egs_ppl.api.records import convert_record
from egs_ppl.simulation.simulate import build_trial_table

MEMORY_FAILURE = JobFailure("It ran out of memory.")


def build_design(participant_count, trial_count):
    table = build_trial_table("priming-of-popout", 0, participant_count, trial_count, None)
    return table.assign(rt=np.nan, correct=True)


@pytest.fixture
def build_plan(monkeypatch):
    monkeypatch.setattr(plan_module, "simulate_experiment", lambda *_: None)

    def build(models, simulation_count, sizes, design=None):
        design = build_design(1, 40) if design is None else design
        return plan_recovery(design, build_configs(design, models), simulation_count, sizes, {})

    return build


def build_recovery(plan, compute_result):
    return convert_record(combine_results(plan, [compute_result(key) for key in plan.jobs]), egs.Recovery)


def compute_result_with_failures(key):
    """The first simulation fails at the design's own size, and in one cell of the confusion matrix."""
    if key in (RecoveryKey(1, 40, 0), ConfusionKey("one-back", "one-back", 0)):
        return MEMORY_FAILURE
    if isinstance(key, ConfusionKey):
        return {"elpd": float(key.source == key.fitted), "converged": True}
    interval = {"lower": 0.0, "median": 0.5, "upper": key.simulation + 1.0}
    return [{"parameter": "mu0", "truth": 0.5, "rank": 50, "converged": True, **interval}]


def test_resize_design_reuses_participants_and_repeats_their_trials():
    design = build_design(2, 30)
    resized = resize_design(design, DesignSize(3, 70))
    sessions = resized.groupby("participant")["session"]
    assert sessions.size().tolist() == [70, 70, 70]
    assert sessions.nunique().tolist() == [3, 3, 3]
    assert (
        resized["target_color"].iloc[140:].tolist()
        == np.resize(design["target_color"].iloc[:30], 70).tolist()
    )


def test_simulated_participants_follow_the_population_distribution():
    design = build_design(60, 60)
    truth = {"mu0": 700, "mu0_spread": 100, "residual_sd": 20, "residual_tail": 20, "lapse": 0}
    config = build_configs(design, "no-history", history=())["no-history"]
    trials, values = simulate_experiment(config, design, truth, [0])
    means = trials.groupby("participant")["rt"].mean()
    assert means.mean() == pytest.approx(700, abs=40)
    assert means.std() == pytest.approx(100, abs=25)
    assert values.keys() == truth.keys() | {"residual_sd_spread", "residual_tail_spread"}


def test_plan_recovery_truncated_design_loses_the_parameters_of_its_second_session(build_plan):
    design = build_design(1, 40).assign(session=np.repeat(["1", "2"], 20))
    plan = build_plan("no-history", 1, [(1, 20)], design)
    assert list(plan.jobs) == [RecoveryKey(1, 40, 0), RecoveryKey(1, 20, 0)]
    assert ["session_pace(2)" in job.config.priors for job in plan.jobs.values()] == [True, False]


def test_plan_recovery_default_sizes_and_confusion_get_a_fifth_of_the_simulations(build_plan):
    job_counts = pd.Series(
        [key[:2] for key in build_plan("one-back,no-history", 10, None).jobs]
    ).value_counts()
    assert job_counts.pop((1, 40)) == 10
    assert len(job_counts) == 3 + 4
    assert {(1, 20), (1, 80), (4, 40)} < set(job_counts.index)
    assert (job_counts == 2).all()


def test_combine_results_lists_failed_fits_and_leaves_them_out(build_plan):
    study = build_recovery(build_plan("one-back,no-history", 10, [(1, 20)]), compute_result_with_failures)
    assert list(study.failures) == ["simulation 1 of 1 x 40 trials", "one-back on simulation 1 from one-back"]
    assert study.verdict.startswith("The fit of simulation 1 of 1 x 40 trials failed: It ran out of memory.")
    assert "9 of 9 fits" in study.verdict
    assert study.confusion.to_numpy().tolist() == [[1, 0], [0, 1]]
    assert study.precision["mu0"].tolist() == [2, 2]  # Only the second simulation has both sizes.


def test_combine_results_without_a_complete_simulation_omits_its_rows(build_plan, tmp_path):
    study = build_recovery(build_plan("one-back,no-history", 2, [(1, 20)]), compute_result_with_failures)
    assert study.confusion.to_dict("index") == {"no-history": {"one-back": 0, "no-history": 1}}
    assert study.precision.empty
    study.report(tmp_path / "recovery.html")
    assert "ran out of memory" in (tmp_path / "recovery.html").read_text(encoding="utf-8")


def test_combine_results_every_simulation_failed_raises(build_plan):
    with pytest.raises(egs.InputError, match=r"No simulation of the design could be fitted\. It ran out"):
        build_recovery(build_plan("no-history", 1, []), compute_result_with_failures)


def test_recovery_table_matches_a_conjugate_gaussian_and_flags_a_biased_posterior(build_plan):
    generator = np.random.default_rng(0)

    def estimate(name, noise_sd, bias_in_sds=0.0):
        """The true value is N(0, 1), and is observed once with noise."""
        truth = generator.normal()
        sd = (1 + noise_sd**-2) ** -0.5
        mean = generator.normal(truth, noise_sd) * sd**2 / noise_sd**2 + bias_in_sds * sd
        lower, upper = mean + sd * stats.norm.ppf([0.05, 0.95])
        rank = (generator.normal(mean, sd, 99) < truth).sum()
        interval = {"lower": lower, "median": mean, "upper": upper}
        return {"parameter": name, "truth": truth, "rank": rank, "converged": True, **interval}

    def compute_result(_):
        return [estimate("mu0", 0.1), estimate("lapse", 10), estimate("residual_sd", 0.1, bias_in_sds=1)]

    study = build_recovery(build_plan("no-history", 200, []), compute_result)
    assert study.table.loc["mu0", "coverage"] == pytest.approx(0.9, abs=0.06)
    assert study.table.loc["mu0", "width"] == pytest.approx(3.29 / np.sqrt(101), rel=1e-3)
    assert "Recovered well: mu0 and residual_sd." in study.verdict
    assert "Recovered too poorly to interpret: lapse." in study.verdict
    assert "Not calibrated: residual_sd." in study.verdict


@pytest.mark.slow
def test_recover_four_times_the_trials_halve_an_interval():
    study = egs.recover(
        "priming-of-popout", ["no-history"], simulations=30, trials=200, sizes=[(1, 800)], progress=False
    )
    widths = study.precision["mu0"]
    assert study.table["uniform"].all()
    assert study.table.loc["mu0", "correlation"] > 0.9
    assert widths[1, 800] / widths[1, 200] == pytest.approx(0.5, abs=0.1)
