"""Build one column of the trial table from its entry in a design file."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Column
from egs_ppl.experiments.reading.extraction import extract_matches
from egs_ppl.experiments.reading.lists import select_element
from egs_ppl.experiments.reading.locations import normalize_item_labels
from egs_ppl.experiments.reading.names import find_column, has_column
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value


def make_column(raw_table: RawTable, name: str, cases: list[Column]) -> pd.Series:
    """Return the values of column `name`. Each row takes the first case that applies, or is empty."""
    if len(cases) == 1 and not (cases[0].when or cases[0].unless):
        return _evaluate_case(raw_table, name, cases[0])
    values = np.full(len(raw_table.cells), None, dtype=object)
    is_unassigned = np.ones(len(raw_table.cells), dtype=bool)
    for index, case in enumerate(cases):
        if not is_available(raw_table, case):
            continue
        is_selected = is_unassigned & _match_conditions(raw_table, case.when)
        if case.unless:
            is_selected &= ~_match_conditions(raw_table, case.unless)
        if is_selected.any():
            raw_table.matched_cases.add((name, index))
        else:
            raw_table.unmatched_cases[name, index] = _describe_conditions(raw_table, case)
        selected_cells = raw_table.cells.loc[is_selected, list_source_columns(raw_table, case)]
        selected_values = _evaluate_case(replace(raw_table, cells=selected_cells), name, case)
        values[is_selected] = selected_values.to_numpy(dtype=object)
        is_unassigned &= ~is_selected
    if len(cases) > 1 and is_unassigned.all() and not any(case.optional for case in cases):
        description = _describe_conditions(raw_table, cases[0])
        raw_table.raise_error(f"no case of the design file's {name} fits any row. {description}")
    return pd.Series(values, index=raw_table.cells.index, dtype=object)


def is_available(raw_table: RawTable, case: Column) -> bool:
    """Return whether `case` is evaluated. An optional one is skipped if its columns are absent."""
    return not case.optional or all(has_column(raw_table, name) for name in case.list_referenced_names())


def validate_cases_apply(raw_tables: list[RawTable], columns: dict[str, list[Column]]) -> None:
    """Reject a conditional case that applies to no row of any table, as with a misspelt value."""
    matched = {key for raw_table in raw_tables for key in raw_table.matched_cases}
    for raw_table in raw_tables:
        for (name, index), description in raw_table.unmatched_cases.items():
            case = columns[name][index]
            if (name, index) not in matched and (case.when or case.unless) and not case.optional:
                raw_table.raise_error(
                    f"the design file's entry for {name}, {case}, applies to no row. {description} "
                    "Correct the entry or, if these data need not have such rows, add optional = true to it."
                )


def list_source_columns(raw_table: RawTable, case: Column) -> list[str]:
    """Return the columns of `raw_table` that `case` takes its values from."""
    if case.cells:
        return list(_find_grid_columns(raw_table, case.cells))
    names = [*case.sources, *case.equal, *(term for term in case.sum if isinstance(term, str))]
    return list(dict.fromkeys(find_column(raw_table, name) for name in names))


def number_counter_runs(raw_table: RawTable, counter_name: str) -> pd.Series:
    """Return each row's run number, from 1. A new run starts wherever the counter decreases."""
    counter = cells.read_numbers(raw_table, find_column(raw_table, counter_name))
    is_restart = counter.ffill().diff() < 0
    return is_restart.cumsum() + 1


def _get_column(raw_table: RawTable, name: str) -> pd.Series:
    return raw_table.cells[find_column(raw_table, name)]


def _describe_conditions(raw_table: RawTable, case: Column) -> str:
    sentences = []
    for name in case.when | case.unless:
        levels = cells.normalize_levels(_get_column(raw_table, name)).unique()
        sentences.append(f"{quote_value(name)} holds {format_list(levels, max_count=8)}.")
    return " ".join(sentences)


def _match_conditions(raw_table: RawTable, conditions: dict[str, list[str]]) -> np.ndarray:
    is_match = np.ones(len(raw_table.cells), dtype=bool)
    for name, codes in conditions.items():
        is_match &= cells.match_values(_get_column(raw_table, name), codes).to_numpy()
    return is_match


def _evaluate_case(raw_table: RawTable, name: str, case: Column) -> pd.Series:
    if case.value is not None:
        return pd.Series(case.value, index=raw_table.cells.index)
    if case.cells:
        return _list_occupied_cells(raw_table, name, case.cells, case.holding)
    if case.equal:
        first, second = (_normalize_for_comparison(_get_column(raw_table, source)) for source in case.equal)
        return (first == second) & (first != "")
    if case.sum:
        return _compute_sum(raw_table, case.sum)
    sources = list_source_columns(raw_table, case)
    parts = [_transform_source(raw_table, source, name, case) for source in sources]
    if len(parts) > 1:
        return _join_labels([cells.map_distinct(part, normalize_item_labels) for part in parts])
    if case.times is None and case.groups_of is None:
        return parts[0]
    values = cells.read_numbers(replace(raw_table, cells=parts[0].to_frame(name)), name)
    if case.groups_of:
        return (values - values.min()) // case.groups_of + 1
    return values * case.times


def _compute_sum(raw_table: RawTable, terms: list[str | float]) -> pd.Series:
    total = pd.Series(0.0, index=raw_table.cells.index)
    for term in terms:
        total += (
            cells.read_numbers(raw_table, find_column(raw_table, term)) if isinstance(term, str) else term
        )
    return total


def _normalize_for_comparison(column: pd.Series) -> pd.Series:
    synonyms = cells.add_synonyms({"1": "1", "0": "0", "": ""})

    def normalize(text: str) -> object:
        level = cells.normalize_level(text)
        return synonyms.get(level, level)

    return cells.map_distinct(column, normalize)


def _extract_pattern(raw_table: RawTable, source: str, values: pd.Series, pattern: str) -> pd.Series:
    texts = cells.map_distinct(values, lambda text: "" if text.lower() in cells.MISSING else text)
    distinct_texts = texts.unique().tolist()
    matches = dict(zip(distinct_texts, extract_matches(distinct_texts, pattern), strict=True))
    extracted = texts.map(matches | {"": ""})
    cause = (
        f"which does not match the design file's extract = {quote_value(pattern)}. To skip such rows, add "
        f"unless."
    )
    raw_table.validate_cells(extracted.isna(), source, cause)
    return extracted


def _transform_source(raw_table: RawTable, source: str, name: str, case: Column) -> pd.Series:
    """Apply the case's `element`, `extract`, `replace`, `missing` and `codes`, in that order."""
    values = raw_table.cells[source]
    if element := case.element:
        values = cells.map_distinct(values, lambda text: select_element(text, element))
    if case.extract:
        values = _extract_pattern(raw_table, source, values, case.extract)
    if case.replace:
        values = cells.map_distinct(values, lambda text: case.replace.get(text, text))
    if case.codes is None and not case.missing:
        return values
    is_declared_missing = cells.match_values(values, case.missing)
    if case.codes is None:
        return values.astype(object).mask(is_declared_missing)
    levels = cells.normalize_levels(values)
    values_by_code = cells.add_synonyms(case.codes)
    is_known = levels.isin([*values_by_code, *cells.MISSING]) | is_declared_missing
    cause = f"but the design file's codes for {name} are only {format_list(case.codes)}."
    raw_table.validate_cells(~is_known, source, cause)
    return levels.map(values_by_code).mask(is_declared_missing)


def _find_grid_columns(raw_table: RawTable, pattern: str) -> dict[str, str]:
    """Map each column that matches `pattern` to the number in place of its `*`, in numeric order."""
    regex = re.compile(re.escape(pattern).replace(r"\*", r"(\d+)"), re.IGNORECASE)
    numbers = {column: match[1] for column in raw_table.cells if (match := regex.fullmatch(str(column)))}
    if not numbers:
        raw_table.raise_error(
            f"no columns {quote_value(pattern)}, which the design file asks for. {raw_table.read_description}"
        )
    return dict(sorted(numbers.items(), key=lambda item: int(item[1])))


def _list_occupied_cells(raw_table: RawTable, name: str, pattern: str, codes: list[str]) -> pd.Series:
    """Return, for each row, the numbers of the grid columns whose value is one of `codes`."""
    masks = {
        number: cells.match_values(raw_table.cells[column], codes)
        for column, number in _find_grid_columns(raw_table, pattern).items()
    }
    if name == "target_location":
        has_several = np.sum(list(masks.values()), axis=0) > 1
        if has_several.any():
            cause = (
                f"several of the columns {quote_value(pattern)} hold {format_list(codes)}, but there is one "
                f"target."
            )
            raw_table.raise_row_error(int(has_several.argmax()), cause)
    return _join_labels([mask.map({True: number, False: ""}) for number, mask in masks.items()])


def _join_labels(parts: list[pd.Series]) -> pd.Series:
    rows = zip(*(part.tolist() for part in parts), strict=True)
    return pd.Series([" ".join(filter(None, row)) for row in rows], index=parts[0].index, dtype=object)
