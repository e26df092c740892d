"""`egs replicate` writes its figures and reports claims that fail."""

import json
from pathlib import Path

import pandas as pd
import pytest

from egs_ppl.analysis.replications import NAMES


def test_replicate_without_learning_writes_figures_and_reports_failed_claims(run_command):
    exit_code, output, _ = run_command("replicate asymmetry priming-of-popout -o . --set lambda=1 --json")
    asymmetry, priming = json.loads(output)["results"]
    assert exit_code == 0
    assert not asymmetry["holds"]
    assert asymmetry["guided_search_holds"]
    assert "benefit of a repeat 1 trial back" in priming["reason"]
    assert Path("asymmetry.png").read_bytes().startswith(b"\x89PNG")
    assert Path("asymmetry.pdf").read_bytes().startswith(b"%PDF")
    assert set(pd.read_csv("asymmetry.csv")["model"]) == {"EGS", "GS2"}
    assert "0 of 2 claims hold" in Path("index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("asymmetry streak", "Unknown replication 'streak'"),
        ("--set seed=1", "Unknown parameter of a replication"),
        ("asymmetry --set theta=99", "below phi"),
        ("asymmetry --seed -1", "seed must be"),
    ],
)
def test_replicate_bad_input_writes_nothing(run_command, tmp_path, arguments, message):
    exit_code, _, error = run_command(f"replicate {arguments} -o .")
    assert exit_code == 2
    assert message in error
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_replicate_other_seeds_give_the_same_verdicts(seed, run_command):
    _, output, _ = run_command(f"replicate --seed {seed} --json")
    results = json.loads(output)["results"]
    assert {result["name"]: result["holds"] for result in results} == {
        name: name != "robustness" for name in NAMES
    }
    assert all(part.startswith("conjunction at") for part in results[-1]["reason"].split("; "))
