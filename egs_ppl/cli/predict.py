"""`egs predict`"""

from pathlib import Path
from typing import Annotated

import typer

import egs_ppl as egs
from egs_ppl import cli
from egs_ppl.cli import options
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import Provenance


def predict(
    fit: Annotated[Path, typer.Argument(help="A fit that egs fit saved.")],
    data: Annotated[
        list[Path] | None, typer.Argument(help="New trials, which need no RTs. By default the fitted ones.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")] = Path(
        "predictions.csv"
    ),
    design: options.Design = None,
    draws: Annotated[int, typer.Option(help="About how many posterior draws to use.")] = 400,
    interval: Annotated[float, typer.Option(help="The probability between the bounds.")] = 0.95,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write each trial's beliefs, gains, expected rank and predicted RT, with intervals."""
    if design and not data:
        raise InputError("--design describes new trials, but none were given.")
    data = data or []
    guard = OutputGuard([fit, *cli.inputs.list_input_paths(data, design)], force)
    result = egs.load(fit)
    new_trials = egs.read_trials(data, design, require_rt=False) if data else None
    digest = cli.inputs.digest_prediction_inputs(result, new_trials)
    table_output = guard.add_file(output, Provenance("prediction table", digest))
    cli.inputs.validate_table_path(output, data, design)
    table = result.trialwise(new_trials, draws=draws, interval=interval, seed=seed)
    with table_output.write() as path:
        egs.write_trials(table, path)
    quantities = [name.removesuffix("_upper") for name in table if str(name).endswith("_upper")]
    if as_json:
        options.print_json({"output": str(output), "trials": len(table), "quantities": quantities})
    else:
        print(f"Wrote {len(table):,} trials to {output}, with {', '.join(quantities)}.")
