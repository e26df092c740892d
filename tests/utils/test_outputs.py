"""A command replaces only what it wrote from the same inputs, and its exit code reports convergence."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import egs_ppl as egs
from egs_ppl.analysis.comparison.result import HeldOut
from egs_ppl.analysis.comparison.scoring import Scores
from egs_ppl.fitting.config import FitConfig
from egs_ppl.reports import comparison_export
from egs_ppl.reports.comparison_export import list_export_names
from egs_ppl.utils.files import write_atomically
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import MANIFEST_NAME, HtmlComment, Provenance

FIXTURES = Path(__file__).parents[1] / "fixtures"
PROVENANCE = Provenance("test table", "0" * 64)


@pytest.fixture(scope="module")
def stored_fits():
    """The fit by MCMC has 10 draws a chain, so it has not converged."""
    fit = egs.load(FIXTURES / "fit-v1.nc")
    posterior = fit.posterior[["mu0", "mu0(target_color[red])"]]  # Few variables are quick to save.
    fit = replace(fit, posterior=posterior, sample_stats=fit.sample_stats[["diverging"]])
    return {"mcmc": fit, "laplace": egs.load(FIXTURES / "fit-v2.nc")}


@pytest.fixture(scope="module")
def data_template(stored_fits, tmp_path_factory):
    """A directory with two data sets, `a` and `b`, each with one CSV file per participant."""
    root = tmp_path_factory.mktemp("data")
    trials = stored_fits["mcmc"].trials
    for directory, table in {"a": trials, "b": trials.assign(rt=trials["rt"] + 1)}.items():
        for participant, rows in table.groupby("participant"):
            egs.write_trials(rows, root / directory / f"{participant}.csv")
    return root


@pytest.fixture
def sampler_calls(run_command, stored_fits, data_template, monkeypatch):
    """Copies the data to the working directory, and replaces sampling and plotting by stubs."""
    calls = []

    def return_stored_fit(config, trials, *_):
        calls.append(config)
        return replace(stored_fits[config.method], trials=trials)

    def write_page(result, path):
        Path(path).write_text(f"<html>{len(calls)}</html>")

    monkeypatch.setattr(FitConfig, "fit", return_stored_fit)
    monkeypatch.setattr(egs.Fit, "report", write_page)
    monkeypatch.setattr(egs.Comparison, "report", write_page)
    shutil.copytree(data_template, ".", dirs_exist_ok=True)
    return calls


@pytest.fixture
def stub_comparison(sampler_calls, stored_fits, monkeypatch):
    """Ranks the models in the order given. Every fit is a Laplace approximation."""

    def compare(source, models, **_):
        sampler_calls.append(models)
        fit = stored_fits["laplace"]
        noise = pd.Series(np.random.default_rng(0).normal(size=len(fit.trials)))
        scores = {
            name: Scores(noise * rank - 9 * rank, 0 * noise, 1.0, 1000) for rank, name in enumerate(models, 1)
        }
        comparison = egs.Comparison(dict.fromkeys(models, fit), False, scores)
        vars(comparison)["checks"] = {name: {} for name in models}
        return comparison

    monkeypatch.setattr(egs, "compare", compare)
    for name in (
        "comparison_figures.plot_ranking",
        "comparison_figures.plot_model_checks",
        "fit_figures.plot_standardized_posteriors",
    ):
        monkeypatch.setattr(f"egs_ppl.reports.{name}", lambda _: Figure())
    monkeypatch.setattr(comparison_export, "save_figure", lambda _, path: path.write_text(path.name))
    return compare


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_rejected(run_command, line, message):
    files_before = read_files()
    code, output, error = run_command(line)
    assert (code, output, error.count("\n")) == (2, "", 1)
    assert message in error
    assert read_files() == files_before


@pytest.mark.parametrize("json_option", ["", "--json"])
@pytest.mark.parametrize(("method", "expected_code"), [("mcmc", 3), ("laplace", 0)])
def test_fit_unconverged_is_saved_and_exits_with_3(
    run_command, sampler_calls, method, expected_code, json_option
):
    code, output, _ = run_command(f"fit a --method {method} --report fit.html {json_option}")
    assert code == expected_code
    assert egs.load("fit.nc").settings["method"] == method
    assert Path("fit.html").exists()
    assert json.loads(output)["converged"] is False if json_option else "Saved fit.nc" in output


def test_demo_unconverged_exits_with_3_and_can_be_rerun(run_command, sampler_calls, stored_fits, monkeypatch):
    trials = stored_fits["mcmc"].trials
    monkeypatch.setattr(egs, "simulate", lambda *_, seed, **__: trials.assign(rt=trials["rt"] + seed))
    assert [run_command("demo")[0] for _ in range(2)] == [3, 3]
    assert_rejected(
        run_command, "demo --seed 1", "simulated_trials.csv: this demo table was written from other"
    )


@pytest.mark.parametrize("json_option", ["", "--json"])
@pytest.mark.parametrize(
    ("method", "fit_converged", "refit_converged", "expected_code"),
    [
        ("laplace", False, False, 0),
        ("mcmc", True, True, 0),
        ("mcmc", False, True, 3),
        ("mcmc", True, False, 3),
    ],
)
def test_compare_exits_with_3_if_a_fit_or_refit_did_not_converge(
    run_command,
    stub_comparison,
    stored_fits,
    monkeypatch,
    method,
    fit_converged,
    refit_converged,
    expected_code,
    json_option,
):
    comparison = stub_comparison(None, ["x", "y"])
    fit = replace(stored_fits[method])
    if fit_converged:
        vars(fit)["convergence"] = SimpleNamespace(converged=True)
    held_out = {"later": HeldOut(comparison.pointwise, {"x": False, "y": refit_converged})}
    comparison = replace(comparison, fits={**comparison.fits, "y": fit}, held_out=held_out)
    monkeypatch.setattr(egs, "compare", lambda *_, **__: comparison)
    code, output, _ = run_command(f"compare a --models x,y {json_option}")
    assert (code, Path("report.html").exists()) == (expected_code, True)
    assert json.loads(output)["models"] if json_option else "Wrote report.html" in output


def test_fit_overwrites_only_a_fit_of_the_same_trials(run_command, sampler_calls):
    assert run_command("fit a --report fit.html")[0] == 3
    shutil.copytree("a", "moved")
    assert run_command("fit moved --report fit.html --method laplace --seed 1")[0] == 0
    assert egs.load("fit.nc").approximate
    assert not Path(MANIFEST_NAME).exists()
    assert_rejected(
        run_command, "fit b", "fit.nc: this fit was written from other inputs. Choose another name, or"
    )
    assert_rejected(
        run_command, "fit b -o b.nc --report fit.html", "fit.html: this fit report was written from"
    )
    assert_rejected(run_command, "fit a -o fit.html", "not an unedited fit from this command")
    assert_rejected(run_command, "fit a -o a.nc --report fit.nc", "not an unedited fit report")
    assert_rejected(run_command, "compare a -o fit.html", "not an unedited comparison report")
    assert len(sampler_calls) == 2
    assert run_command("fit b --report fit.html --force")[0] == 3
    assert egs.load("fit.nc").trials["rt"].equals(egs.read_trials("b")["rt"])


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit a", "fit.nc"),
        ("fit a --report out/x.html", "out/x.html"),
        ("compare a", "report.html"),
        ("compare a --export out", "out/methods.txt"),
        ("compare a --export out", "out/parameters-2-one-back.csv"),
        ("compare a --export out --models Exact,one_back --predict later", "out/predicting-later.tex"),
        ("compare a --export out --models Exact,one_back", "out/parameters-1-one-back.svg"),
        (f"predict {FIXTURES}/fit-v1.nc -o p01.csv", "p01.csv"),
        ("simulate streaks", "simulated_trials.csv"),
        ("simulate a --plot x.png", "x.png"),
        ("recover priming-of-popout", "recovery.html"),
        ("filters", "filters.html"),
        ("filters a", "filters.html"),
        ("replicate streaks -o out", "out/index.html"),
        ("replicate asymmetry streaks -o out", "out/streaks.csv"),
        ("demo -o out", "out/simulated_trials.csv"),
        ("demo -o out", "out/fit.nc"),
        ("demo -o out", "out/report.html"),
    ],
)
def test_command_foreign_file_is_rejected_before_sampling(run_command, sampler_calls, line, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("subject,rt\n1,500\n")
    assert_rejected(run_command, line, f"{name}: this file exists, and is not an unedited")
    assert not sampler_calls


@pytest.mark.parametrize(
    "line",
    [
        "fit a -o a/sim1.csv",
        "fit a -o link.csv",
        "fit a --design design.toml --report design.toml",
        "fit a --design joined.toml -o groups.csv",
        "fit a --design located.toml -o grid.csv",
        "fit . --design nested.toml -o a/sim2.csv",
        "compare a --models decaying,mine.py:rival -o mine.py",
        "compare saved.nc --models one-back -o saved.nc",
        "predict saved.nc -o saved.nc",
        "predict saved.nc a -o a/../a/sim1.csv",
        "simulate a -o a/sim1.csv",
        "recover a -o a/sim1.csv",
        "filters a -o a/sim1.csv",
    ],
)
def test_force_never_overwrites_an_input(run_command, sampler_calls, line):
    shutil.copyfile(FIXTURES / "fit-v1.nc", "saved.nc")
    Path("link.csv").symlink_to("a/sim1.csv")
    Path("design.toml").write_text("version = 1\n")
    Path("nested.toml").write_text('version = 1\n[files]\npattern = "a/*.csv"\n')
    Path("joined.toml").write_text('version = 1\n[[join]]\nfile = "groups.csv"\non = "participant"\n')
    Path("located.toml").write_text('[locations]\nfile = "grid.csv"\n')
    Path("grid.csv").write_text("label,x,y\n" + "".join(f"{n},{n},0\n" for n in range(40)))
    Path("groups.csv").write_text("participant,group\nsim1,a\nsim2,b\n")
    Path("mine.py").write_text("def rival(trials, rt): ...\n")
    assert_rejected(run_command, f"{line} --force", "this would overwrite an input")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit a -o x --report x", "another output"),
        ("fit a -o x --report x/report.html", "another output"),
        ("compare a -o x --export x", "another output"),
        ("simulate a -o a/simulated.csv", "would be read as a data file of a"),
        (f"fit a -o out/{'x' * 300}.nc", "cannot be written"),
        (f"fit a --report {'x' * 300}/report.html", "cannot be written"),
    ],
)
def test_command_unusable_output_path_is_rejected_before_sampling(run_command, sampler_calls, line, message):
    assert_rejected(run_command, line, message)
    assert not sampler_calls


def test_predict_writes_plain_csv_and_tracks_its_inputs(run_command, sampler_calls, monkeypatch):
    monkeypatch.setattr(egs.Fit, "trialwise", lambda fit, trials, seed, **_: fit.trials.assign(seed=seed))
    run_command("fit a")
    assert [run_command(f"predict fit.nc --seed {seed}")[0] for seed in (0, 0, 1)] == [0, 0, 0]
    assert pd.read_csv("predictions.csv")["seed"].tolist() == [1] * 120
    run_command("fit a --draws 50")
    assert run_command("predict fit.nc")[0] == 0
    assert_rejected(run_command, "predict fit.nc b", "this prediction table was written from other inputs")
    run_command("fit a --method laplace")
    assert_rejected(run_command, "predict fit.nc", "this prediction table was written from other inputs")


def test_simulate_overwrites_only_the_same_simulation(run_command, stored_fits, monkeypatch):
    trials = stored_fits["mcmc"].trials
    monkeypatch.setattr(egs, "simulate", lambda *_, seed, **__: trials.assign(seed=seed))
    assert [run_command("simulate streaks")[0] for _ in range(2)] == [0, 0]
    for arguments in ("asymmetry", "streaks --seed 1", "streaks --set mu0=300", "streaks --trials 50"):
        assert_rejected(run_command, f"simulate {arguments}", "written from other inputs")
    assert run_command("simulate streaks --seed 1 --force")[0] == 0
    assert_rejected(run_command, "simulate streaks", "written from other inputs")


def test_compare_second_export_deletes_only_its_stale_files(run_command, stub_comparison):
    user_files = {"notes.txt": "mine", "parameters-1-mine.csv": "mine too"}
    Path("paper").mkdir()
    for name, text in user_files.items():
        Path("paper", name).write_text(text)
    assert run_command("compare a --models x,y,z --export paper -o paper/report.html")[0] == 0
    shutil.copyfile("paper/parameters-1-x.csv", "paper/table-1.csv")
    Path("paper/parameters-3-z.tex").write_text("edited")
    assert run_command("compare a --models y,x --export paper -o paper/report.html")[0] == 0

    names = {path.name for path in Path("paper").iterdir()}
    exported_names = {name for name in list_export_names(["y", "x"], []) if "1-x" not in name}
    exported_names = {name for name in exported_names if "2-y" not in name}
    kept_names = {*user_files, "table-1.csv", "parameters-3-z.tex", "report.html", MANIFEST_NAME}
    assert names == exported_names | kept_names
    assert pd.read_csv("paper/ranking.csv")["name"].tolist() == ["y", "x"]

    assert_rejected(run_command, "compare b --models y,x --export paper", "written from other inputs")
    Path("paper/ranking.tex").write_text("edited")
    assert_rejected(run_command, "compare a --models y,x --export paper", "ranking.tex: this file exists")
    assert run_command("compare b --models v,w --export paper --force")[0] == 0
    assert not list(Path("paper").glob("parameters-*-[xy].*"))


def test_compare_names_saved_fits_by_relative_paths(run_command, stub_comparison, tmp_path, monkeypatch):
    for directory in "ab":
        shutil.copyfile(FIXTURES / "fit-v2.nc", f"{directory}/fit.nc")
    monkeypatch.setattr(egs, "compare", lambda fits, *_, **__: stub_comparison(None, list(fits)))
    _, output, _ = run_command(f"compare {tmp_path}/a/fit.nc {tmp_path}/b/fit.nc --json")
    assert [row["name"] for row in json.loads(output)["models"]] == ["a/fit", "b/fit"]


def test_export_second_call_deletes_stale_files(stub_comparison):
    stub_comparison(None, ["x", "y", "z"]).export("paper")
    paths = stub_comparison(None, ["y", "x"]).export("paper")
    assert sorted(paths) == sorted(Path("paper").iterdir())


@pytest.mark.parametrize("store", [None, HtmlComment()])
def test_output_guard_edited_output_raises(tmp_path, store):
    path = tmp_path / "output"
    path.touch()
    for text in ("first", "second"):
        with OutputGuard().add_file(path, PROVENANCE, store).write() as temporary_path:
            temporary_path.write_text(text)
    path.write_text(path.read_text().replace("second", "Second"))
    with pytest.raises(egs.InputError, match="not an unedited test table"):
        OutputGuard().add_file(path, PROVENANCE, store)


def test_manifest_truncated_line_loses_no_later_record(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text('[]\n{"name": "x.csv", "cont')
    for text in ("first", "second"):
        with OutputGuard().add_file(tmp_path / "x.csv", PROVENANCE).write() as temporary_path:
            temporary_path.write_text(text)
    assert (tmp_path / "x.csv").read_text() == "second"


def test_output_write_concurrent_file_keeps_both(tmp_path):
    output = OutputGuard().add_file(tmp_path / "x.csv", PROVENANCE)
    (tmp_path / "x.csv").write_text("another process")
    with pytest.raises(egs.InputError, match=r"saved as .*x-2\.csv"), output.write() as temporary_path:
        temporary_path.write_text("result")
    assert [(tmp_path / name).read_text() for name in ("x.csv", "x-2.csv")] == ["another process", "result"]


def test_write_atomically_syncs_before_the_rename(tmp_path, monkeypatch):
    path = tmp_path / "x"
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, path.exists())))
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("four")
    assert synced == [(4, False)]


def test_check_keeps_an_existing_design_file(run_command):
    Path("log.csv").write_text("subject,latency\n1,500\n1,600\n")
    Path("design.toml").write_text("# mine")
    assert run_command("check log.csv")[0] == 2
    assert Path("design.toml").read_text() == "# mine"
    assert Path("design-2.toml").exists()
