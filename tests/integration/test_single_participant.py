"""The README's example, fitted to one simulated participant. The other fits here reuse its compilation."""

import _thread
import contextlib
import signal
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
import xarray as xr

import egs_ppl as egs
from egs_ppl.analysis.checks import compute_predictive_checks
from tests.documentation import run_python_blocks

TRUTH = {
    "change_probability": 0.4,
    "mu0": 450,
    "mu1": 70,
    "residual_sd": 45,
    "residual_tail": 90,
    "phi": 10,
    "theta": 4,
}
FORMULA = "mu0 ~ target_color"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("readme")


@pytest.fixture(scope="module")
def readme_run(directory):
    """The example's variables, and the compilations that it caused."""
    egs.write_trials(egs.simulate("priming-of-popout", trials=2000, **TRUTH), directory / "search.csv")
    with contextlib.chdir(directory), record_compilations() as compilations:
        return run_python_blocks("README", {}), compilations


@pytest.fixture(scope="module")
def fit(readme_run):
    namespace, _ = readme_run
    return namespace["fit"]


def refit(trials, **settings):
    return egs.fit(trials, formulas=FORMULA, progress=False, **settings)


@contextlib.contextmanager
def record_compilations():
    """Yield a counter of the seconds that JAX takes to lower each function, even one cached on disk."""
    durations = Counter()

    def record_event(event, duration, **metadata):
        if event == "/jax/core/compile/jaxpr_to_mlir_module_duration":
            durations[metadata["fun_name"]] = max(durations[metadata["fun_name"]], duration)

    jax.monitoring.register_event_duration_secs_listener(record_event)
    try:
        yield durations
    finally:
        jax.monitoring.unregister_event_duration_listener(record_event)


def test_readme_example_recovers_the_simulated_parameters(fit, directory):
    summary = fit.summary()
    assert list(fit.options["formulas"]) == [FORMULA]
    assert fit.convergence.converged
    for name, value in TRUTH.items():
        assert abs(summary.loc[name, "mean"] - value) < 3 * summary.loc[name, "sd"], name
    assert (summary.loc[["change_probability", "mu0", "mu1"], "narrowing"] > 0.6).all()
    assert summary.loc["prior_bias", "narrowing"] < 0.3
    xr.testing.assert_identical(egs.load(directory / "fit.nc").posterior, fit.posterior)


def test_fit_command_short_chains_are_extended_and_reproducible(fit, directory, run_command):
    options = "--formula mu0~target_color --draws 10 --max-draws 20 --seed 5"
    exit_code, output, _ = run_command(f"fit {directory / 'search.csv'} -o out/f.nc {options}")
    saved = egs.load("out/f.nc")
    assert exit_code == 3
    assert saved.posterior.sizes["draw"] == 20
    assert "1 participant, 2,000 simulated trials" in output
    assert "target_color: red - green" in output
    assert saved.convergence.verdict in output
    with pytest.warns(egs.ConvergenceWarning, match="try --draws"):
        repeated = refit(fit.trials, draws=10, max_draws=20, seed=5)
    xr.testing.assert_identical(repeated.posterior, saved.posterior)


@pytest.mark.filterwarnings("ignore::egs_ppl.utils.errors.ConvergenceWarning")
def test_fit_similar_data_and_another_seed_reuse_the_compiled_sampler(fit, readme_run):
    _, first_compilations = readme_run
    ((largest_function, _),) = first_compilations.most_common(1)
    with record_compilations() as compilations:
        other = refit(fit.trials.iloc[:-3], seed=1, draws=10, max_draws=10)
    assert largest_function not in compilations
    assert not np.isin(other.posterior["mu0"], fit.posterior["mu0"]).any()


def test_fit_command_interrupted_while_sampling_keeps_the_existing_file(fit, directory, run_command):
    Path("fit.nc").write_bytes(b"existing")
    timer = threading.Timer(1.0, _thread.interrupt_main)
    # A shell starts background jobs, such as some CI runs, with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        arguments = "--formula mu0~target_color --draws 1000000 --force"
        exit_code, _, error = run_command(f"fit {directory / 'search.csv'} {arguments}")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)
    assert exit_code == 130
    assert "Traceback" not in error
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"fit.nc": b"existing"}


def test_predictive_checks_accept_the_true_model_and_detect_an_added_effect(fit):
    priming = compute_predictive_checks(fit)["priming_target_color"].table
    assert priming["misfit"].sum() <= 1
    assert priming.loc[1, "predicted"] > 40
    color = fit.trials["target_color"]
    modified_trials = fit.trials.assign(rt=fit.trials["rt"] + 60 * (color != color.shift(6)))
    priming = compute_predictive_checks(replace(fit, trials=modified_trials))["priming_target_color"].table
    assert priming.loc[6, "misfit"]


def test_fit_laplace_is_near_the_posterior_and_labelled_approximate(fit, tmp_path):
    with pytest.warns(egs.ConvergenceWarning, match=r"Approximate \(Laplace\).*Pareto k"):
        refit(fit.trials, method="laplace").save(tmp_path / "laplace.nc")
    approximation = egs.load(tmp_path / "laplace.nc")
    names = ["change_probability", "mu0", "mu1", "residual_tail"]
    actual = approximation.summary().loc[names]
    expected = fit.summary().loc[names]
    assert (abs(actual["mean"] - expected["mean"]) < 0.6 * expected["sd"]).all()
    assert (actual["sd"] / expected["sd"]).between(0.7, 1.4).all()
    assert actual["r_hat"].isna().all()
    assert not approximation.convergence.converged
    assert approximation.convergence.largest_shift < 1.5


def test_fit_rt_with_zero_density_is_named(fit):
    trials = fit.trials.assign(rt=np.where(fit.trials.index == 41, 151, fit.trials["rt"] + 9000))
    with pytest.raises(egs.InputError, match="151 ms, of participant 'sim1' in row 42"):
        egs.fit(
            egs.read_trials(trials, rt_range=(150, 20_000)),
            priors={"lapse": 0, "residual_sd": 40, "inspection_sd": 0},
            history=(),
            progress=False,
        )
