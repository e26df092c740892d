"""Options that several commands share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from egs_ppl.utils.errors import InputError

EXIT_BAD_INPUT = 2
EXIT_NOT_CONVERGED = 3

Force = Annotated[
    bool, typer.Option("--force", help="Overwrite files that this command did not write from these inputs.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Design = Annotated[Path | None, typer.Option(help="A TOML file that maps your columns onto the trial table.")]
Learner = Annotated[
    str | None,
    typer.Option(
        help="decaying (the default), exact, exact-independent or two-timescale (the race's default)."
    ),
]
Selection = Annotated[str, typer.Option(help="How saliency becomes search time: rank, accumulator or race.")]
FrontEnd = Annotated[
    str | None, typer.Option(help="fixed or fitted. By default fixed, or fitted for the race.")
]
Saliency = Annotated[str, typer.Option(help="gaussian, binomial or linear.")]
EvidencePerItem = Annotated[float, typer.Option(help="How many observations one item is worth.")]
Formulas = Annotated[
    list[str] | None, typer.Option(help="Such as 'mu0 ~ cue + (1|participant)'. Repeatable.")
]
History = Annotated[
    str | None,
    typer.Option(
        help="Any of location,response,practice,session, or none. By default each that the table allows."
    ),
]
Errors = Annotated[bool, typer.Option("--errors", help="Fit errors too where the target is always present.")]
Priors = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=PRIOR", help="Such as 'mu1=LogNormal(4, 0.5)', or lapse=0 to fix. Repeatable."
    ),
]
KeepColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAMES",
        help="Columns to save in a fit besides those it uses. Comma-separated. Repeatable.",
    ),
]
Method = Annotated[str, typer.Option(help="mcmc, or laplace for a fast approximation.")]
Draws = Annotated[int | None, typer.Option(help="For each chain. By default up to 2,000 in all.")]
Store = Annotated[
    Path | None,
    typer.Option(
        help="A directory that keeps each result, for resuming. By default REPORT-fits, beside the report."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask scheduler's workers.")
]


def parse_history_terms(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [term for term in text.lower().replace(",", " ").split() if term != "none"]


def get_store_directory(store: Path | None, report: Path) -> Path:
    return store or report.parent / f"{report.stem}-fits"


def parse_numbers(option: str, values: list[str] | None) -> dict[str, float]:
    """Read a repeated NAME=NUMBER option."""
    assignments = parse_assignments(option, values)
    try:
        return {name: float(value) for name, value in assignments.items()}
    except ValueError as error:
        raise InputError(f"{option} takes NAME=NUMBER ({error}).") from error


def parse_assignments(option: str, values: list[str] | None) -> dict[str, str]:
    """Read a repeated NAME=VALUE option."""
    pairs: dict[str, str] = {}
    for text in values or []:
        name, equals, value = (part.strip() for part in text.rpartition("="))
        if not (name and equals and value):
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        if "(" not in name:  # An effect holds the names of the user's columns and levels.
            name = "change_probability" if name == "lambda" else name.replace("-", "_")
        if name in pairs:
            raise InputError(f"{option} names {name} twice.")
        pairs[name] = value
    return pairs


def print_json(result: Mapping[str, object]) -> None:
    """JSON has no NaN or infinity, so those become null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None), indent=2))
