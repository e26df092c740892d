"""`egs simulate` writes a table, and optionally a plot."""

from pathlib import Path

import pandas as pd
import pytest


def test_simulate_plot_does_not_change_the_trials(run_command):
    assert run_command("simulate priming-of-popout --set mu0=700 -o plain.csv")[0] == 0
    assert run_command("simulate priming-of-popout --set mu0=700 -o plotted.csv --plot plot.svg")[0] == 0
    assert Path("plain.csv").read_text() == Path("plotted.csv").read_text()
    trials = pd.read_csv("plain.csv")
    assert (trials["rt"] - 25 * trials["steps"]).mean() == pytest.approx(700, abs=20)
    assert "<svg" in Path("plot.svg").read_text(encoding="utf-8")


def test_simulate_unknown_plot_format_is_rejected(run_command):
    exit_code, _, error = run_command("simulate streaks --plot plot.txt")
    assert exit_code == 2
    assert "must end in" in error
