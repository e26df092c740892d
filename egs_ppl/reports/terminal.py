"""Print text and tables that contain names from users' files."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

_TABLE_WIDTH = 110


def create_console(width: int) -> Console:
    """Return a console that does not interpret square brackets or colons as markup."""
    return Console(width=width, markup=False, emoji=False, highlight=False)


def print_table(rows: pd.DataFrame) -> None:
    """Print a table whose cells are strings."""
    table = Table(*rows.columns, box=box.SIMPLE, pad_edge=False)
    for row in rows.itertuples(index=False):
        table.add_row(*map(escape_control_characters, row))
    create_console(_TABLE_WIDTH).print(table)


def escape_control_characters(text: str) -> str:
    """Replace each control character by its escape sequence, so that the terminal does not execute it."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
