"""`egs demo`"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import egs_ppl as egs
from egs_ppl import cli
from egs_ppl.cli import options
from egs_ppl.cli.fit import add_fit_outputs, exit_unless_converged, fit_and_save, print_fit_results
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import Provenance

_TRUTH: dict[str, Any] = {
    "change_probability": 0.4,
    "change_probability_spread": 0.3,
    "phi": 25,
    "theta": 10,
    "mu0": 480,
    "mu0_spread": 50,
    "mu1": 60,
    "mu1_spread": 0.2,
}


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write to.")] = Path(
        "egs-demo"
    ),
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Simulate a small priming study, fit it, and write the report."""
    start_time = time.perf_counter()
    table_path = output / "simulated_trials.csv"
    fit_path = output / "fit.nc"
    report_path = output / "report.html"
    simulated = egs.simulate("priming-of-popout", participants=6, trials=800, seed=seed, **_TRUTH)
    trials = egs.read_trials(simulated)  # The table that the saved fit will hold, for its digest.
    guard = OutputGuard(force=force)
    table_output = guard.add_file(table_path, Provenance("demo table", cli.inputs.digest_trials(trials)))
    fit_output, report_output = add_fit_outputs(guard, trials, fit_path, report_path)
    with table_output.write() as path:
        egs.write_trials(simulated, path)
    result = fit_and_save(trials, fit_output, report_output, seed=seed)
    print_fit_results(result, fit_path, report_path, time.perf_counter() - start_time, as_json, _TRUTH)
    exit_unless_converged(result)
