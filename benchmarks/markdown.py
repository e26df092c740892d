"""Print the Markdown tables of the documentation, one row at a time."""

from collections.abc import Collection, Iterable


def print_table_header(names: Collection[str]) -> None:
    print_table_row(names)
    print_table_row("---" for _ in names)


def print_table_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
