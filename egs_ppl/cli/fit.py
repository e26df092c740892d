"""`egs fit`"""

import sys
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import egs_ppl as egs
from egs_ppl import cli, reports
from egs_ppl.cli import options
from egs_ppl.utils.outputs import Output, OutputGuard
from egs_ppl.utils.provenance import HtmlComment, Provenance

if TYPE_CHECKING:
    import pandas as pd


def fit(
    data: Annotated[list[Path], typer.Argument(help="Trial tables, or a directory of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the fit.")] = Path("fit.nc"),
    design: options.Design = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    learner: options.Learner = None,
    selection: options.Selection = "rank",
    saliency: options.Saliency = "gaussian",
    front_end: options.FrontEnd = None,
    rival: Annotated[
        str | None, typer.Option(help="Fit this rival instead of the observer, such as one-back.")
    ] = None,
    method: options.Method = "mcmc",
    formula: options.Formulas = None,
    history: options.History = None,
    errors: options.Errors = False,
    prior: options.Priors = None,
    evidence_per_item: options.EvidencePerItem = 1.0,
    tolerance: Annotated[float, typer.Option(help="The largest error in an exact learner's rates.")] = 1e-4,
    chains: Annotated[int | None, typer.Option(help="By default one for each core, from 4 to 16.")] = None,
    draws: options.Draws = None,
    max_draws: Annotated[
        int | None, typer.Option(help="The limit for extending an unconverged chain.")
    ] = None,
    keep_columns: options.KeepColumns = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Fit the model by MCMC, hierarchically if there are several participants."""
    start_time = time.perf_counter()
    priors = options.parse_assignments("--prior", prior)
    guard = OutputGuard(cli.inputs.list_input_paths(data, design), force)
    trials = egs.read_trials(data, design)
    fit_output, report_output = add_fit_outputs(guard, trials, output, report)
    result = fit_and_save(
        trials,
        fit_output,
        report_output,
        learner=learner,
        selection=selection,
        saliency=saliency,
        front_end=front_end,
        formulas=formula or (),
        rival=rival,
        method=method,
        history=options.parse_history_terms(history),
        errors=errors or None,
        priors=priors,
        evidence_per_item=evidence_per_item,
        tolerance=tolerance,
        chains=chains,
        draws=draws,
        max_draws=max_draws,
        keep_columns=keep_columns or (),
        seed=seed,
    )
    print_fit_results(result, output, report, time.perf_counter() - start_time, as_json)
    exit_unless_converged(result)


def add_fit_outputs(
    guard: OutputGuard, trials: pd.DataFrame, fit_path: Path, report_path: Path | None
) -> tuple[Output, Output | None]:
    """Validate the paths of a saved fit and its report."""
    digest = cli.inputs.digest_trials(trials)
    fit_output = guard.add_file(
        fit_path, Provenance(cli.inputs.StoredTrials.KIND, digest), cli.inputs.StoredTrials()
    )
    if report_path is None:
        return fit_output, None
    return fit_output, guard.add_file(report_path, Provenance("fit report", digest), HtmlComment())


def fit_and_save(
    trials: pd.DataFrame, fit_output: Output, report_output: Output | None, **settings: Any
) -> egs.Fit:
    """Fit `trials` with the arguments of `egs.fit` in `settings`, and write the outputs."""
    cli.inputs.print_order_notes(trials)
    # `print_fit_results` prints the verdict that this warning holds.
    with warnings.catch_warnings(action="ignore", category=egs.ConvergenceWarning):
        result = egs.fit(trials, **settings)
    with fit_output.write() as path:
        result.save(path)
    if report_output:
        print("Writing the report", file=sys.stderr)
        with report_output.write() as path:
            result.report(path)
    return result


def exit_unless_converged(result: egs.Fit) -> None:
    """Convergence does not apply to a Laplace approximation, so that exits with 0."""
    if not result.approximate and not result.convergence.converged:
        raise typer.Exit(options.EXIT_NOT_CONVERGED)


def print_fit_results(
    result: egs.Fit,
    output: Path,
    report: Path | None,
    seconds: float,
    as_json: bool,
    truth: dict[str, float] | None = None,
) -> None:
    """Print the estimates and the paths written. `truth` has the values of a simulation."""
    if not as_json:
        reports.print_fit(result, truth)
        paths = f"{output} and {report}" if report else output
        print(f"Saved {paths} in {seconds:.0f} s.")
        return
    convergence = result.convergence
    if not convergence.converged:
        print(convergence.verdict, file=sys.stderr)
    options.print_json(
        {
            "seconds": seconds,
            "method": result.settings["method"],
            "converged": convergence.converged,
            "max_r_hat": convergence.max_r_hat,
            "min_ess": convergence.min_ess,
            "divergences": convergence.divergences,
            "verdict": convergence.verdict,
            "output": str(output),
            "report": str(report) if report else None,
            **result.options,
            "parameters": result.summary().to_dict("index"),
            "contrasts": result.contrasts().to_dict("records"),
        }
    )
