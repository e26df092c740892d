"""`egs replicate`"""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import egs_ppl as egs
from egs_ppl import analysis, reports
from egs_ppl.cli import options
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import HtmlComment, Provenance, digest_values


def replicate(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Such as asymmetry or streaks. By default all fifteen."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write to.")] = Path(
        "egs-replications"
    ),
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Another change_probability, phi or theta. Repeatable."
        ),
    ] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Rerun the talk's simulations, draw their figures, and say whether each claim holds."""
    start_time = time.perf_counter()
    report = reports.replication_report
    parameters: dict[str, Any] = options.parse_assignments("--set", parameter)
    names = list(dict.fromkeys(names or analysis.replications.NAMES))
    analysis.replications.validate_request(names, parameters)

    guard = OutputGuard(force=force)
    digest = digest_values(parameters, seed)
    index_path = output / report.INDEX_NAME
    index_output = guard.add_file(index_path, Provenance("replication report", digest), HtmlComment())
    provenance = Provenance("replication result", digest)
    outputs = {
        name: [guard.add_file(output / f"{name}{suffix}", provenance) for suffix in report.SUFFIXES]
        for name in names
    }

    results = []
    for name in names:
        result = egs.replicate(name, seed=seed, **parameters)
        report.write_replication(result, outputs[name])
        print(report.describe_replication(result), file=sys.stderr if as_json else sys.stdout, flush=True)
        results.append(result)
    with index_output.write() as path:
        report.write_index(results, path)

    seconds = time.perf_counter() - start_time
    if as_json:
        summaries = [result.to_dict() for result in results]
        options.print_json({"results": summaries, "output": str(output), "seconds": seconds})
    else:
        holding_count = sum(result.holds for result in results)
        print(
            f"{holding_count} of {len(results)} claims hold. "
            f"Wrote {index_path} and its figures in {seconds:.0f} s."
        )
