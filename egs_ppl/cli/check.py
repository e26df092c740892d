"""`egs check`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import egs_ppl as egs
from egs_ppl import reports
from egs_ppl.cli import options
from egs_ppl.utils.errors import InputError, UnmappedError


def check(
    data: Annotated[list[Path], typer.Argument(help="Trial tables, or a directory of them.")],
    design: options.Design = None,
    as_json: options.Json = False,
) -> None:
    """Show how the files are read and the basic effects in them, or draft a design file for them."""
    try:
        result = egs.check(data, design)
    except UnmappedError as error:
        if design:
            raise
        raise InputError(f"{error} {_write_draft_design(data)}") from error
    if as_json:
        options.print_json(result.to_dict())
    else:
        reports.print_check(result)


def _write_draft_design(data: list[Path]) -> str:
    """Return a message that says where the draft is, or why there is none."""
    try:
        path = egs.write_draft(data)
    except InputError as error:
        return f"No draft design file could be made: {error}"
    arguments = shlex.join(map(str, data)) if len(data) <= 3 else "YOUR_DATA"
    return f"A draft design file is in {path}. Edit it, then run: egs check {arguments} --design {path}"
