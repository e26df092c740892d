"""Select the table of trials in a file that holds several tables."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from egs_ppl.experiments.reading.candidates import RT_NAME
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.headers import count_known_names
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.raw_table import format_list, quote_value
from egs_ppl.experiments.reading.roles import split_words
from egs_ppl.utils.errors import InputError


def select_table(path: Path, tables: Mapping[str, Collection[str]], design: Design) -> str:
    """Return the key of `tables`, which maps each table's name to its column names, that holds the trials."""
    if (requested := design.files.table) is not None:
        if requested not in tables:
            raise InputError(
                f"{path}: no table {quote_value(requested)}. The tables are {format_list(tables)}."
            )
        return requested
    scores = {name: score_columns(columns, design) for name, columns in tables.items()}
    best_score = max(scores.values())
    names = [name for name, score in scores.items() if score == best_score]
    if not any(best_score):  # No table can be read without a design file, so this one is for its draft.
        return max(names, key=lambda name: len(tables[name]))
    if len(names) > 1:
        raise InputError(
            f"{path}: the trials could be in any of the tables {format_list(names)}. "
            f'In a design file, name one under [files], as in table = "{names[0]}".'
        )
    return names[0]


def score_columns(columns: Collection[str], design: Design) -> tuple[int, ...]:
    """Rank a table by the evidence that it holds trials. Unused columns do not break a tie."""
    present = set(map(normalize_name, columns))
    required = set(map(normalize_name, design.list_source_names()))
    has_known_names = count_known_names([list(columns)], design)[0] > 1
    return (
        has_rt_column(columns, design),
        len(required & present),
        has_rt_evidence(columns, design),
        has_known_names,
    )


def get_rt_sources(design: Design) -> list[str]:
    """Return the names of the columns that `design` takes the RT from."""
    return [name for case in design.columns.get("rt", []) for name in case.list_source_names()] or ["rt"]


def has_rt_evidence(columns: Collection[object], design: Design) -> bool:
    """Return whether a column is the RT, or has a name that RTs often have."""
    return has_rt_column(columns, design) or any(RT_NAME.search(split_words(name)) for name in columns)


def has_rt_column(columns: Iterable[object], design: Design) -> bool:
    """Return whether one of `columns` is a source of the RT in `design`, or is `rt`."""
    rt_sources = set(map(normalize_name, get_rt_sources(design)))
    return not rt_sources.isdisjoint(map(normalize_name, columns))
