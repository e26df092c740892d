"""The code in the manual and the examples runs. `test_single_participant.py` runs the README's example."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer

import egs_ppl as egs
from egs_ppl.cli.main import app
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.learners import LEARNERS
from egs_ppl.simulation.simulate import build_trial_table
from tests.documentation import PAGES, ROOT, list_code_blocks, read_page, run_python_blocks

PAGES_THAT_FIT = ["fitting,predicting", "formulas", "accumulator", "comparing", "extending", "learners"]
SPREAD_PRIORS = {"wide": "LogNormal(-0.9, 0.5)", "narrow": "LogNormal(-1.4, 0.5)", "shared": "0.0"}


def list_command_arguments(code):
    return [shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("egs ")]


def run_example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    LEARNERS.pop("delta-rule", None)


@pytest.fixture
def trials():
    """Also writes the files that the pages read."""
    table = egs.simulate("priming-of-popout", participants=4, trials=150, mu1=60)
    table = table.assign(group=np.where(table["participant"] < "sim3", "a", "b"), cue=table.index % 2)
    egs.write_trials(table, "search.csv")
    egs.write_trials(table.drop(columns="rt"), "planned.csv")
    return table


@pytest.fixture(scope="module")
def root_command():
    return typer.main.get_command(app)


@pytest.mark.parametrize("name", PAGES)
def test_page_commands_parse(name, root_command):
    shell_code = "\n".join(code for language, code in list_code_blocks(name) if language == "sh")
    for arguments in list_command_arguments(shell_code):
        parser = root_command
        while hasattr(parser, "commands"):
            parser = parser.commands[arguments.pop(0)]
        parser.make_context("egs", arguments)


def test_reference_lists_every_public_name_and_command(root_command):
    page = read_page("reference")
    assert [name for name in egs.__all__ if f"`{name}`" not in page] == []
    assert [name for name in root_command.commands if f"`egs {name}" not in page] == []


def test_parameter_table_equals_the_default_priors():
    """The design has every term: large displays, absent targets, locations and two sessions."""
    design = build_trial_table("priming-slope-rank", seed=0, participants=2, trials=400, design=None)
    design = design.drop(columns=design.filter(like="_count").columns).assign(
        rt=500.0,
        target_present=design.index % 4 > 0,
        target_location=design.index % 17,
        session=np.where(design["trial"] > 200, "2", "1"),
    )
    priors = FitConfig(egs.Observer()).build_setup(egs.read_trials(design)).priors
    expected = {
        name: (str(prior), str(priors[f"{name}_spread"]))
        for name, prior in priors.items()
        if not name.endswith("_spread")
    }
    section = read_page("fitting").partition("## Parameters")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)`.* \| (.+?) \| (.+?) \|$", section, re.MULTILINE)
    assert {name: (prior, SPREAD_PRIORS.get(spread, spread)) for name, prior, spread in rows} == expected


def test_simulating_page_runs():
    namespace = run_python_blocks("simulating", {"egs": egs})
    assert namespace["trials"]["participant"].nunique() == 12
    assert Path("display.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
@pytest.mark.filterwarnings("error::egs_ppl.utils.errors.ConvergenceWarning")
@pytest.mark.parametrize("names", PAGES_THAT_FIT)
def test_page_fits_converge(names, trials):
    namespace = {"egs": egs, "trials": trials}
    for name in names.split(","):
        run_python_blocks(name, namespace)


@pytest.mark.slow
def test_tutorial_ranks_the_observer_above_no_history(run_command):
    for language, code in list_code_blocks("tutorial"):
        if language == "python":
            exec(code, {})
            assert run_command("check logs")[0] == 2
            assert 'rt = "key_resp.rt"' in Path("design.toml").read_text()
        elif language == "toml":
            Path("design.toml").write_text(code)
        else:
            exit_code, output, _ = run_command(" ".join(list_command_arguments(code)[0]))
            assert exit_code == 0
    assert "did not converge" not in output
    assert re.search(r"no-history .* behind", output)
    assert Path("paper/methods.txt").exists()
    for name in ("data", "check"):
        egs.write_trials(egs.load("fit.nc").trials, "search.csv")
        run_python_blocks(name, {"egs": egs})


def test_example_own_paradigm_has_slower_absent_trials():
    absent_rt, present_rt = run_example("own_paradigm")["trials"].groupby("target_present")["rt"].mean()
    assert absent_rt > present_rt
    assert Path("own_paradigm.png").exists()


@pytest.mark.slow
def test_example_fit_priming_recovers_its_parameters():
    fit = run_example("fit_priming")["fit"]
    summary = fit.summary()
    assert fit.convergence.converged
    for name, value in {"change_probability": 0.3, "mu0": 400, "mu1": 60}.items():
        assert summary.loc[name, "mean"] == pytest.approx(value, abs=3 * summary.loc[name, "sd"])
    assert egs.load("results/example/fit.nc").posterior.identical(fit.posterior)


@pytest.mark.slow
def test_example_compare_models_ranks_the_true_model_first():
    table = run_example("compare_models")["comparison"].table
    assert list(table.index) == ["decaying", "one-back", "lognormal"]
    assert table["converged"].all()


@pytest.mark.slow
def test_example_plan_study_has_narrower_intervals_with_more_trials():
    widths = run_example("plan_study")["study"].precision["change_probability"]
    assert widths[1, 2000] < 0.8 * widths[1, 500]


@pytest.mark.slow
def test_notebook_fits_converge():
    namespace = {}
    for cell in json.loads((ROOT / "examples" / "tutorial.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert namespace["comparison"].table["converged"].all()
    assert "simulated data" in Path("report.html").read_text(encoding="utf-8")
