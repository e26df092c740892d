"""The entry point of the `egs` command."""

import sys
import warnings

import typer

from egs_ppl.cli.check import check
from egs_ppl.cli.compare import compare
from egs_ppl.cli.demo import demo
from egs_ppl.cli.filters import filters
from egs_ppl.cli.fit import fit
from egs_ppl.cli.images import images
from egs_ppl.cli.options import EXIT_BAD_INPUT
from egs_ppl.cli.predict import predict
from egs_ppl.cli.recover import recover
from egs_ppl.cli.replicate import replicate
from egs_ppl.cli.simulate import simulate
from egs_ppl.utils.errors import InputError, SkippedFileWarning, UnmappedError

_format_default_warning = warnings.formatwarning

app = typer.Typer(
    help="Fit Mozer's Experience-Guided Search to visual-search reaction times.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, check, fit, compare, predict, simulate, recover, filters, replicate):
    app.command()(command)
app.add_typer(images, name="images")


def run() -> None:
    """Run the command in `sys.argv`. An `InputError` is printed without a traceback."""
    warnings.formatwarning = _format_warning
    try:
        app(prog_name="egs")
    except InputError as error:
        message = f"egs: {error}"
        if isinstance(error, UnmappedError) and sys.argv[1:2] != ["check"]:
            message += " `egs check` drafts one."
        print(message, file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)


def _format_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    if category is SkippedFileWarning:
        return f"egs: {message}\n"
    return _format_default_warning(message, category, filename, lineno, line)
