"""`egs recover`"""

import re
import time
from pathlib import Path
from typing import Annotated

import typer

import egs_ppl as egs
from egs_ppl import cli, reports
from egs_ppl.cli import options
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import HtmlComment, Provenance, digest_values


def recover(
    source: Annotated[str, typer.Argument(help="A paradigm's name, or a trial table. RTs are not needed.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML report.")] = Path("recovery.html"),
    simulations: Annotated[int, typer.Option(help="Other sizes and each model get a fifth as many.")] = 30,
    participants: Annotated[int | None, typer.Option(help="For a paradigm; 1 by default.")] = None,
    trials: Annotated[
        int | None, typer.Option(help="For each participant of a paradigm; 960 by default.")
    ] = None,
    sizes: Annotated[
        str | None, typer.Option(help="Other participants x trials to try, such as 8x400,16x400, or none.")
    ] = None,
    models: Annotated[
        str | None,
        typer.Option(
            help="The model to recover, then any to confuse it with. By default decaying and a rival."
        ),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A true value, instead of draws from its prior. Repeatable."
        ),
    ] = None,
    design: options.Design = None,
    formula: options.Formulas = None,
    history: options.History = None,
    prior: options.Priors = None,
    store: options.Store = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Fit simulated experiments: what a design recovers, how precisely, and which models it separates."""
    start_time = time.perf_counter()
    store = options.get_store_directory(store, output)
    truth = options.parse_numbers("--set", setting)
    data = cli.inputs.list_source_paths(source)
    guard = OutputGuard(cli.inputs.list_input_paths(data, design), force)
    displays, source_digest = cli.inputs.read_source(source, design)
    digest = digest_values(source_digest, participants, trials, truth, seed)
    report_output = guard.add_file(output, Provenance("recovery report", digest), HtmlComment())
    guard.add_directory(store, data)
    result = egs.recover(
        displays,
        models,
        simulations=simulations,
        participants=participants,
        trials=trials,
        sizes=None if sizes is None else _parse_sizes(sizes),
        truth=truth,
        formulas=formula or (),
        history=options.parse_history_terms(history),
        priors=options.parse_assignments("--prior", prior),
        seed=seed,
        store=store,
        scheduler=scheduler,
    )
    with report_output.write() as path:
        result.report(path)
    if as_json:
        options.print_json(
            {
                "simulations": simulations,
                "parameters": result.table.to_dict("index"),
                "precision": result.precision.reset_index().to_dict("records"),
                "confusion": result.confusion.to_dict("index"),
                "failures": dict(result.failures),
                "verdict": result.verdict,
                "report": str(output),
                "seconds": time.perf_counter() - start_time,
            }
        )
        return
    for table in reports.format_recovery_tables(result).values():
        reports.print_table(table)
    print(result.verdict)
    print(f"Wrote {output} in {time.perf_counter() - start_time:.0f} s.")


def _parse_sizes(text: str) -> list[tuple[int, int]]:
    if text.strip().lower() == "none":
        return []
    sizes = []
    for part in text.lower().split(","):
        match = re.fullmatch(r"\s*(\d+)\s*x\s*(\d+)\s*", part)
        if match is None:
            raise InputError(
                f"--sizes takes participants x trials, such as 8x400,16x400, or none, not {text!r}."
            )
        sizes.append((int(match[1]), int(match[2])))
    return sizes
