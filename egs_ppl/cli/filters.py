"""`egs filters`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import egs_ppl as egs
from egs_ppl import analysis, cli
from egs_ppl.cli import options
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import HtmlComment, Provenance, digest_values


def filters(
    data: Annotated[
        list[Path] | None,
        typer.Argument(help="Trial tables, or a directory. By default a simulated environment."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML page to write.")] = Path(
        "filters.html"
    ),
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="lambda, phi, theta, mu1 or priority_noise. Repeatable."
        ),
    ] = None,
    learner: Annotated[str, typer.Option(help="exact or exact-independent.")] = "exact",
    evidence_per_item: Annotated[
        float | None, typer.Option(help="Observations an item is worth: 1 for data and 50 for a simulation.")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="The largest error in any exact rate.")] = 1e-4,
    design: options.Design = None,
    participant: Annotated[
        str | None, typer.Option(help="The participant to plot. By default the first.")
    ] = None,
    session: Annotated[str | None, typer.Option(help="The session to plot. By default the first.")] = None,
    trials: Annotated[int | None, typer.Option(help="For a simulated environment. By default 300.")] = None,
    set_size: Annotated[int | None, typer.Option(help="For a simulated environment. By default 4.")] = None,
    channels: Annotated[int | None, typer.Option(help="For a simulated environment. By default 2.")] = None,
    seed: Annotated[int | None, typer.Option(help="For a simulated environment. By default 0.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Compare the decaying average with exact inference, in a simulated environment or on your trials."""
    parameters: dict[str, Any] = analysis.filters.resolve_parameters(
        options.parse_assignments("--set", parameter)
    )
    guard = OutputGuard(cli.inputs.list_input_paths(data or [], design), force)
    if data:
        table = egs.read_trials(data, design, require_rt=False)
        digest = digest_values(cli.inputs.digest_trials(table), participant, session)
    else:
        table = None
        digest = digest_values(parameters, trials, set_size, channels, seed)
    report_output = guard.add_file(output, Provenance("filter report", digest), HtmlComment())
    comparison = egs.compare_filters(
        table,
        learner=learner,
        evidence_per_item=evidence_per_item,
        tolerance=tolerance,
        design=None if data else design,
        participant=participant,
        session=session,
        trials=trials,
        set_size=set_size,
        channels=channels,
        seed=seed,
        **parameters,
    )
    with report_output.write() as path:
        comparison.report(path)
    if as_json:
        options.print_json(
            {
                "output": str(output),
                "simulated": not data,
                "holds": comparison.holds,
                "verdict": comparison.verdict,
                "settings": comparison.settings,
                "measures": comparison.measures,
            }
        )
        return
    print(comparison.verdict, end="\n\n")
    for name, value in comparison.measures.items():
        print(f"{value:10.3g}  {analysis.filters.MEASURES[name]}")
    print(f"\nSaved {output}.")
