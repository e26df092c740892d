"""`egs compare`"""

import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import egs_ppl as egs
from egs_ppl import analysis, cli, reports
from egs_ppl.cli import options
from egs_ppl.utils.errors import InputError, get_option
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import HtmlComment, Provenance

_MODELS_HELP = (
    "Comma-separated. Experience-Guided Search: race, decaying, exact, two-timescale, accumulator, "
    "two-timescale-accumulator, binomial-saliency, linear-saliency. "
    "Rivals: no-history, one-back, leaky-regression, guided-search, "
    "competitive-guided-search, competitive-ex-gaussian, later-updating, or FILE.py:FUNCTION for your own. "
    "By default a small set that suits the design."
)


def compare(
    data: Annotated[
        list[Path], typer.Argument(help="Trial tables, a directory of them, or saved fits (.nc).")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML report.")] = Path("report.html"),
    models: Annotated[str | None, typer.Option(help=_MODELS_HELP)] = None,
    predict: Annotated[
        str,
        typer.Option(help="Also refit to predict any of: later, blocks, participants.", show_default=False),
    ] = "",
    export: Annotated[
        Path | None, typer.Option(help="A directory for the figures and tables, for a paper.")
    ] = None,
    design: options.Design = None,
    formula: options.Formulas = None,
    history: options.History = None,
    errors: options.Errors = False,
    prior: options.Priors = None,
    method: options.Method = "mcmc",
    draws: options.Draws = None,
    keep_columns: options.KeepColumns = None,
    store: options.Store = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Fit several models, rank them by how well they predict, and write the report."""
    start_time = time.perf_counter()
    priors = options.parse_assignments("--prior", prior)
    store = options.get_store_directory(store, output)
    saved_fits = _load_saved_fits(data, design)
    trials = next(iter(saved_fits.values())).trials if saved_fits else egs.read_trials(data, design)
    model_arguments = [name.strip() for name in (models or "").split(",") if name.strip()]
    new_models = None if models is None else [_load_model(name) for name in model_arguments]
    code_paths = [Path(name.rpartition(":")[0]) for name in model_arguments if ":" in name]

    guard = OutputGuard([*cli.inputs.list_input_paths(data, design), *code_paths], force)
    digest = cli.inputs.digest_trials(trials)
    report_output = guard.add_file(output, Provenance("comparison report", digest), HtmlComment())
    guard.add_directory(store, data)
    exporter = None
    if export:
        guard.add_directory(export, data)
        exporter = reports.ComparisonExporter(export, guard, digest)
        model_names = [
            model if isinstance(model, str) else getattr(model, "__name__", "function")
            for model in new_models or []
        ]
        if new_models is None and not saved_fits:
            model_names = analysis.model_names.select_default_models(trials)
        exporter.validate_paths([*saved_fits, *model_names], predict.replace(",", " ").lower().split())

    result = egs.compare(
        saved_fits or trials,
        new_models,
        predict=predict,
        formulas=formula or (),
        history=options.parse_history_terms(history),
        errors=errors or None,
        priors=priors,
        method=method,
        draws=draws,
        seed=seed,
        keep_columns=keep_columns or (),
        store=store,
        scheduler=scheduler,
    )
    print("Writing the report", file=sys.stderr)
    with report_output.write() as path:
        result.report(path)
    if exporter:
        exporter.write_files(result)
    _print_comparison(result, output, time.perf_counter() - start_time, as_json)
    if result.failures or result.unconverged_models:
        raise typer.Exit(options.EXIT_NOT_CONVERGED)


def _print_comparison(result: egs.Comparison, output: Path, seconds: float, as_json: bool) -> None:
    if not as_json:
        reports.print_table(reports.format_ranking_table(result.table))
        print(result.verdict)
        print(f"Wrote {output} in {seconds:.0f} s.")
        return
    options.print_json(
        {
            "models": result.table.reset_index().to_dict("records"),
            "predictions": {
                scheme: table.reset_index().to_dict("records") for scheme, table in result.predictions.items()
            },
            "scored": "answers and RTs" if result.includes_answers else "correct RTs",
            "trials": len(result.pointwise),
            "failures": dict(result.failures),
            "verdict": result.verdict,
            "report": str(output),
            "seconds": seconds,
        }
    )


def _load_saved_fits(data: list[Path], design: Path | None) -> dict[str, egs.Fit]:
    """Return the fits by name, or none if `data` are trial tables."""
    paths = [path for path in data if path.suffix.lower() == ".nc"]
    if not paths:
        return {}
    if len(paths) < len(data) or design:
        raise InputError(
            "Give trial tables or saved fits, not both. --models fits more models to a saved fit's trials."
        )
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A saved fit is given twice.")
    return {name: egs.load(path) for name, path in zip(_name_saved_fits(paths), paths, strict=True)}


def _name_saved_fits(paths: list[Path]) -> list[str]:
    """Name each fit after its file, or after its path if two files have the same name."""
    if len({path.stem for path in paths}) == len(paths):
        return [path.stem for path in paths]
    if any(path.is_absolute() for path in paths):  # It can hold a user name, which the report would show.
        absolute_paths = [path.absolute() for path in paths]
        common_directory = os.path.commonpath(absolute_paths)
        paths = [path.relative_to(common_directory) for path in absolute_paths]
    return [str(path.with_suffix("")) for path in paths]


def _load_model(argument: str) -> str | Callable[..., None]:
    """Return a model's name unchanged, or the function that FILE.py:FUNCTION names."""
    path, separator, function_name = argument.rpartition(":")
    if not separator:
        return argument
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file.")
    functions = {name: value for name, value in runpy.run_path(path).items() if callable(value)}
    return get_option(functions, function_name, f"function in {path},")
