"""A hierarchical fit, a comparison and a recovery study. They share their compilations."""

import base64
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import arviz_plots
import arviz_stats
import jax
import matplotlib.pyplot as plt
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
import xarray as xr
from numpyro.infer.util import log_likelihood
from scipy import stats

import egs_ppl as egs
from egs_ppl.analysis.comparison import scoring
from egs_ppl.analysis.jobs import Runner
from egs_ppl.analysis.model_names import build_configs
from egs_ppl.analysis.recovery.plan import ConfusionKey, plan_recovery
from egs_ppl.fitting.config import FitConfig
from egs_ppl.utils.progress import ProgressMonitor
from tests.stored_fits import thin_fit

SIZE = {"participants": 4, "trials": 250}
TRUTH = {"change_probability": 0.4, "mu1": 90, "phi": 10, "theta": 4}
TRUE_MU0 = [350, 450, 550, 450]
PARTICIPANT_NAMES = ["<script>document.title='run'</script>", "=1+1", "50%_$x$", "Zoë/4"]
RIVAL_NAME = "<b>none"
SCORED_DRAW_COUNT = 500

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-sync",
    "--disable-component-update",
    "--dump-dom",
]
INSPECTION_SCRIPT = """<script>
addEventListener("load", () => document.body.dataset.state = btoa(encodeURIComponent(JSON.stringify({
  title: document.title,
  script_count: document.scripts.length,
  bold_count: document.querySelectorAll("th b").length,
  image_widths: [...document.images].map(image => image.naturalWidth),
  external_count: document.querySelectorAll("[src]:not([src^='data:']), [href]").length,
  participants: [...document.querySelectorAll("#table-participants tbody th")].map(cell => cell.textContent),
  verdict: document.getElementById("verdict").textContent,
  overflows: document.documentElement.scrollWidth > innerWidth,
}))));
</script>"""


def gaussian(trials, rt):
    """A conjugate model, whose predictive density `compute_exact_scores` gives."""
    mean = numpyro.sample("mean", dist.Normal(600, 200))
    numpyro.sample("rt", dist.Normal(mean, 150).expand([len(trials)]), obs=rt)


def compute_exact_scores(observed_rt, scored_rt):
    precision = 200.0**-2 + len(observed_rt) * 150.0**-2
    mean = (600 * 200.0**-2 + observed_rt.sum() * 150.0**-2) / precision
    return stats.norm.logpdf(scored_rt, mean, np.sqrt(150**2 + 1 / precision))


@pytest.fixture(scope="module", autouse=True)
def score_fewer_draws():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(scoring, "_MAX_DRAW_COUNT", SCORED_DRAW_COUNT)
        yield


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("group")


@pytest.fixture(scope="module")
def comparison(directory):
    """Interleaved participants with names that need escaping, masked trials and extra columns."""
    trials = egs.simulate("priming-of-popout", **SIZE, **TRUTH, mu0=TRUE_MU0, lapse=0)
    names = dict(zip(trials["participant"].unique(), PARTICIPANT_NAMES, strict=True))
    trials = trials.sort_values("trial", kind="stable", ignore_index=True)
    trials["participant"] = trials["participant"].map(names)
    trials["correct"] = trials.index % 19 > 0
    trials.loc[1::38, "rt"] = np.nan
    trials["note/remark"] = np.where(trials["trial"] % 2, "=1+1", None)
    trials["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(trials["trial"], "s")
    models = {"decaying": "decaying", RIVAL_NAME: "no-history", "gaussian": gaussian}
    return egs.compare(trials, models, predict="later", draws=250, store=directory / "fits", progress=False)


@pytest.fixture(scope="module")
def thinned_fits(comparison):
    return {name: thin_fit(fit, SCORED_DRAW_COUNT) for name, fit in comparison.fits.items()}


@pytest.fixture(scope="module")
def fit(thinned_fits):
    return thinned_fits["decaying"]


def test_fit_participants_keep_their_names_and_values(fit):
    assert isinstance(fit, egs.Fit)
    means = fit.posterior["mu0_participant"].mean(["chain", "draw"]).sel(participant=PARTICIPANT_NAMES)
    np.testing.assert_allclose(means - means.mean(), np.subtract(TRUE_MU0, 450), atol=45)
    assert means.mean() == pytest.approx(
        450, abs=3 * float(fit.posterior["mu0_participant"].std("draw").mean())
    )
    assert (fit.posterior["theta_participant"] < fit.posterior["phi_participant"]).all()


def test_log_likelihood_equals_the_numpyro_model_in_table_order(fit):
    participant = PARTICIPANT_NAMES[1]
    rows = fit.trials[fit.trials["participant"] == participant]
    draw = fit.posterior.sel(chain=1, draw=0, participant=participant)
    values = {name: float(draw.get(f"{name}_participant", draw[name])) for name in fit.parameters}
    compute_expected = jax.jit(lambda data: log_likelihood(egs.observer_model, values, *data, batch_ndims=0))
    expected = np.array(compute_expected(egs.encode(rows))["rt"])
    is_fitted = rows["correct"] & rows["rt"].between(*fit.trials.attrs["rt_range"])
    actual = fit.tree["log_likelihood"]["rt"].sel(chain=1, draw=0, trial=rows.index[is_fitted])
    np.testing.assert_allclose(actual, expected[is_fitted], atol=1e-4)


def test_tree_works_with_arviz(fit):
    expected = arviz_stats.summary(fit.tree, var_names=["mu1"], round_to="none").loc["mu1"]
    actual = fit.summary().loc["mu1"]
    assert actual["ess"] == pytest.approx(expected["ess_bulk"])
    assert actual["r_hat"] == pytest.approx(expected["r_hat"])
    arviz_plots.plot_trace(fit.tree, var_names=["mu1"], backend="matplotlib")
    arviz_plots.plot_ppc_dist(fit.tree, num_samples=5, backend="matplotlib")
    assert len(plt.get_fignums()) == 2
    plt.close("all")


def test_load_restores_every_field_of_a_saved_fit(fit, tmp_path):
    fit.keep_columns(fit.trials.columns).save(tmp_path / "fit.nc")
    loaded = egs.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.trials, fit.trials, check_exact=True)
    assert loaded.trials.attrs.items() >= fit.trials.attrs.items()
    for name in ("observer", "priors", "settings", "options"):
        assert getattr(loaded, name) == getattr(fit, name)
    xr.testing.assert_identical(loaded.sample_stats, fit.sample_stats)
    xr.testing.assert_identical(loaded.predict(draws=8), fit.predict(draws=8))
    loaded.save(tmp_path / "fit.nc")
    xr.testing.assert_identical(egs.load(tmp_path / "fit.nc").posterior, fit.posterior)


@pytest.mark.filterwarnings("ignore::egs_ppl.utils.errors.ConvergenceWarning")
def test_fit_held_out_rts_do_not_affect_the_posterior(comparison):
    config = replace(FitConfig.from_fit(comparison.fits[RIVAL_NAME]), draws=10, max_draws=10)
    trials = comparison.trials
    held_out = (trials["participant"] == PARTICIPANT_NAMES[3]).to_numpy()
    original = config.fit(trials, ProgressMonitor(), held_out).posterior
    shifted = config.fit(
        trials.assign(rt=trials["rt"] + 300 * held_out), ProgressMonitor(), held_out
    ).posterior
    assert original.identical(shifted)
    sd = original["mu0_participant"].std(["chain", "draw"])
    assert sd.sel(participant=PARTICIPANT_NAMES[3]) > 2 * sd.sel(participant=PARTICIPANT_NAMES[1])


def test_compare_ranks_the_true_model_first(comparison):
    assert list(comparison.table.index) == ["decaying", RIVAL_NAME, "gaussian"]
    assert comparison.table["converged"].drop("gaussian").all()
    # The chains of a user's function are not extended, so 250 draws can miss the ESS limit.
    assert comparison.fits["gaussian"].convergence.max_r_hat < 1.05
    assert "decaying predicts best" in comparison.verdict
    assert "beats every rival" in comparison.verdict
    assert comparison.predictions["later"].index[0] == "decaying"
    assert comparison.by_participant.sum().to_dict() == pytest.approx(
        comparison.table["difference"].to_dict()
    )


def test_compare_scores_and_weights_equal_those_of_arviz(comparison, thinned_fits):
    expected = {name: arviz_stats.loo(fit.tree, pointwise=True) for name, fit in thinned_fits.items()}
    for name, loo in expected.items():
        np.testing.assert_allclose(comparison.pointwise[name], loo.elpd_i, atol=0.02)
        assert comparison.table.loc[name, "p_loo"] == pytest.approx(loo.p, abs=0.3)
        assert comparison.table.loc[name, "k_limit"] == pytest.approx(loo.good_k)
    assert 3 < expected["decaying"].p < 30
    weights = arviz_stats.compare(expected)["weight"].astype(float)
    np.testing.assert_allclose(comparison.table["weight"], weights[comparison.table.index], atol=0.03)


def test_compare_scores_a_user_function_as_its_closed_form(comparison):
    rt = comparison.trials.query("correct")["rt"].dropna()
    expected = [compute_exact_scores(rt.drop(row), rt[row]) for row in rt.index]
    np.testing.assert_allclose(comparison.pointwise["gaussian"][rt.index], expected, atol=0.03)
    later_rt = rt[rt.index >= 752]
    actual = comparison.held_out["later"].scores["gaussian"].sort_index()
    assert list(actual.index) == list(later_rt.index)
    np.testing.assert_allclose(actual, compute_exact_scores(rt.drop(later_rt.index), later_rt), atol=0.03)


def test_compare_second_run_loads_every_result_from_the_store(comparison, directory, monkeypatch):
    def reject_fit(*_):
        raise egs.InputError("This result is not in the store.")

    monkeypatch.setattr(FitConfig, "fit", reject_fit)
    trials = comparison.trials
    options = {
        "models": ["no-history", "decaying"],
        "draws": 250,
        "store": directory / "fits",
        "progress": False,
    }
    resumed = egs.compare(trials, predict="later", **options)
    assert not resumed.failures
    np.testing.assert_array_equal(resumed.table["elpd"], comparison.table["elpd"].iloc[:2])
    changes = [
        {"seed": 1},
        {"priors": {"mu0": "Normal(400, 100)"}},
        {"source": trials.assign(rt=trials["rt"] + 1)},
    ]
    for change in changes:
        with pytest.raises(egs.InputError, match="No model could be fitted"):
            egs.compare(**{"source": trials} | options | change)


@pytest.mark.parametrize(("finished_name", "expected"), [("decaying", []), ("gaussian", ["practice"])])
def test_compare_new_model_takes_the_history_of_a_finished_fit_unless_that_is_a_function(
    finished_name, expected, comparison, monkeypatch
):
    histories = []

    def record_history(config, *_):
        histories.append(list(config.options["history"]))
        raise egs.InputError("Not fitted.")

    monkeypatch.setattr(FitConfig, "fit", record_history)
    monkeypatch.setattr("egs_ppl.analysis.comparison.run.leave_one_out", lambda *_: None)
    fit = comparison.fits[finished_name]
    egs.compare(
        {finished_name: replace(fit, options={**fit.options, "history": []})}, "one-back", progress=False
    )
    assert histories == [expected]


def test_compare_command_ranks_saved_fits(comparison, run_command, monkeypatch):
    monkeypatch.setattr(egs.Comparison, "report", lambda result, path: path.write_text(result.verdict))
    comparison.fits["decaying"].save("observer.nc")
    comparison.fits[RIVAL_NAME].save("rival.nc")
    exit_code, output, _ = run_command("compare rival.nc observer.nc -o report.html --json")
    actual = pd.DataFrame(json.loads(output)["models"])
    assert exit_code == 0
    assert list(actual["name"]) == ["observer", "rival"]
    np.testing.assert_allclose(actual[["elpd", "se"]], comparison.table[["elpd", "se"]].iloc[:2])
    assert "observer predicts best" in Path("report.html").read_text()


def test_export_writes_every_file_and_escapes_names(comparison, tmp_path):
    paths = comparison.export(tmp_path)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert (tmp_path / "ranking.pdf").read_bytes().startswith(b"%PDF")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "ranking.csv")["elpd"], comparison.table["elpd"])
    assert "\n'=1+1," in (tmp_path / "participants.csv").read_text(encoding="utf-8")
    assert r"50\%\_\$x\$" in (tmp_path / "participants.tex").read_text(encoding="utf-8")
    assert re.search(r"seed 0.*egs-ppl \d", (tmp_path / "methods.txt").read_text(encoding="utf-8"))


def test_comparison_report_renders_in_a_browser(comparison, directory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium")
    path = directory / "report.html"
    comparison.report(path)
    path.write_text(path.read_text(encoding="utf-8") + INSPECTION_SCRIPT, encoding="utf-8")
    arguments = [browser, *BROWSER_FLAGS, f"--user-data-dir={directory / 'profile'}", path.as_uri()]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.insert(1, "--no-sandbox")  # Chromium does not start as root without it.
    document = subprocess.run(arguments, capture_output=True, text=True, timeout=120, check=True).stdout
    state = json.loads(unquote(base64.b64decode(re.search('data-state="(.*?)"', document)[1])))
    assert state["title"] == "Models of visual search, compared on simulated data"
    assert state["script_count"] == 1
    assert state["bold_count"] == state["external_count"] == 0
    assert not state["overflows"]
    assert len(state["image_widths"]) == 5
    assert min(state["image_widths"]) > 300
    assert sorted(state["participants"]) == sorted(PARTICIPANT_NAMES)
    assert state["verdict"] == comparison.verdict


def test_recover_command_estimates_fixed_values(comparison, run_command):
    exit_code, output, _ = run_command(
        "recover priming-of-popout --participants 4 --trials 250 --simulations 1 --sizes none "
        "--models no-history --set mu0=500 --set mu0_spread=30 --set residual_tail=60 --json"
    )
    result = json.loads(output)
    assert exit_code == 0
    for name, max_width in {"mu0": 200, "residual_tail": 80}.items():
        assert result["parameters"][name]["error"] < result["parameters"][name]["width"] < max_width
    assert result["parameters"]["mu0"]["uniform"] is None
    assert "too few to judge" in result["verdict"]
    assert "from simulated experiments" in Path("recovery.html").read_text(encoding="utf-8")


def test_confusion_jobs_prefer_the_model_that_simulated_the_data(comparison):
    """The true values give a large priming effect, so the outcome does not depend on the seed."""
    truth = TRUTH | {"mu0": 500, "priority_noise": 0.3, "residual_sd": 40, "residual_tail": 60}
    design = comparison.trials.assign(rt=np.nan, correct=True)
    configs = build_configs(design, ["decaying", "no-history"], method="laplace")
    jobs = plan_recovery(design, configs, simulation_count=1, sizes=[], truth=truth).jobs
    observer, rival = Runner(progress=False).run(
        [jobs[ConfusionKey("decaying", name, 0)] for name in configs]
    )
    assert observer["elpd"] > rival["elpd"] + 20
