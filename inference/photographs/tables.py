"""Print the study's tables as Markdown."""

from collections.abc import Iterable, Mapping, Sequence


def format_aucs(aucs: Iterable[float]) -> list[str]:
    return [f"{auc:.3f}" for auc in aucs]


def print_table(index_name: str, columns: Sequence[str | int], rows: Mapping[str, Sequence[str]]) -> None:
    header = [index_name, *map(str, columns)]
    lines = [header, ["---" for _ in header]]
    lines += [[name, *cells] for name, cells in rows.items()]
    for cells in lines:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
