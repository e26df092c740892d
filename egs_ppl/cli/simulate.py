"""`egs simulate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import egs_ppl as egs
from egs_ppl import cli, reports
from egs_ppl.cli import options
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import Provenance, digest_values


def simulate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PARADIGM_OR_TABLE",
            help="A trial table, or a paradigm: feature-search, conjunction-search, priming-of-popout, or "
            "any other name that egs replicate runs.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")] = Path(
        "simulated_trials.csv"
    ),
    participants: Annotated[int | None, typer.Option(help="For a paradigm. By default 1.")] = None,
    trials: Annotated[
        int | None, typer.Option(help="For each participant of a paradigm. By default 960.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Such as change_probability=0.1 or mu0_spread=50. Repeatable."
        ),
    ] = None,
    design: options.Design = None,
    learner: options.Learner = None,
    selection: options.Selection = "rank",
    saliency: options.Saliency = "gaussian",
    front_end: options.FrontEnd = None,
    evidence_per_item: options.EvidencePerItem = 1.0,
    learn_from: Annotated[
        str, typer.Option(help="The items that update the learner: all or inspected.")
    ] = "all",
    plot: Annotated[
        Path | None,
        typer.Option(help="Also draw a display, its saliency map and the gains: PNG, PDF or SVG."),
    ] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a trial table with simulated RTs, in ms."""
    parameters: dict[str, Any] = options.parse_assignments("--set", parameter)
    model: dict[str, Any] = {
        "learner": learner,
        "selection": selection,
        "saliency": saliency,
        "front_end": front_end,
        "evidence_per_item": evidence_per_item,
    }
    observer = egs.Observer(**{name: value for name, value in model.items() if value is not None})
    cli.inputs.validate_simulation_parameters(parameters, observer)
    settings: dict[str, Any] = parameters | {
        "participants": participants,
        "trials": trials,
        "seed": seed,
        "learn_from": learn_from,
    }
    data = cli.inputs.list_source_paths(source)
    guard = OutputGuard(cli.inputs.list_input_paths(data, design), force)
    displays, source_digest = cli.inputs.read_source(source, design)
    digest = digest_values(source_digest, model, settings)
    table_output = guard.add_file(output, Provenance("simulated table", digest))
    cli.inputs.validate_table_path(output, data, design)
    if plot is None:
        table = egs.simulate(displays, **model, **settings)
    else:
        reports.validate_figure_format(plot)
        plot_output = guard.add_file(plot, Provenance("simulation plot", digest))
        recording = egs.record(displays, observer, **settings)
        with plot_output.write() as path:
            reports.save_figure(egs.plot_recording(recording), path)
        table = recording.trials
    with table_output.write() as path:
        egs.write_trials(table, path)
    participant_count = table["participant"].nunique()
    mean_rt = float(table["rt"].mean())
    if as_json:
        options.print_json(
            {
                "output": str(output),
                "participants": participant_count,
                "trials": len(table),
                "mean_rt": mean_rt,
            }
        )
    else:
        print(f"Wrote {len(table):,} simulated trials to {output}. Their mean RT is {mean_rt:.0f} ms.")
