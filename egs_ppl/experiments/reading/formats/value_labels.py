"""Choose between the codes and the value labels of a labelled variable from SPSS or R."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.names import canonicalize_name, normalize_name

_IDENTIFIERS = {"participant", "session", "block", "trial"}
_BOOLEANS = {"correct", "target_present"}
_BOOLEAN_LABEL = re.compile(r"true|false|yes|no|(in)?correct|error|wrong|present|absent")
_QUANTITY = re.compile(r"set_size|.*_(count|orientation|hue|sd)")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def apply_value_labels(name: str, codes: pd.Series, labels: Mapping[Any, str], design: Design) -> pd.Series:
    """Return column `name` as its labels, or as `codes` where those carry the meaning."""
    present = codes.dropna().unique().tolist()
    used = {code: labels[code] for code in present if code in labels}
    if not used or design.files.value_labels is False:
        return codes
    if design.files.value_labels is None:
        meanings = _list_mapped_columns(name, design)
        if _prefers_codes(present, used, meanings, _get_design_values(name, design)):
            return codes
        numbers = {code: _NUMBER.findall(label) for code, label in used.items()}
        if any(map(_QUANTITY.fullmatch, meanings)) and all(len(found) == 1 for found in numbers.values()):
            used = {code: found[0] for code, found in numbers.items()}
    texts = {code: used.get(code, cells.format_cell(code)) for code in present}
    return codes.map(texts).astype("str")


def _prefers_codes(present: list, used: Mapping[Any, str], meanings: set[str], values: set[str]) -> bool:
    label_levels = {cells.normalize_level(label) for label in used.values()}
    code_levels = {cells.normalize_level(cells.format_cell(code)) for code in present}
    if values & label_levels:
        return False
    if values & code_levels or meanings & _IDENTIFIERS:
        return True
    if meanings & _BOOLEANS and code_levels <= {"0", "1"}:
        return not all(map(_BOOLEAN_LABEL.fullmatch, label_levels))
    # A measurement has labels on a few special values only.
    return len(used) < len(present)


def _list_mapped_columns(name: str, design: Design) -> set[str]:
    """Return the trial table's columns that are made from column `name`."""
    meanings = {
        target
        for target, cases in design.columns.items()
        for case in cases
        if normalize_name(name) in map(normalize_name, case.list_source_names())
    }
    return meanings or {canonicalize_name(name)}


def _get_design_values(name: str, design: Design) -> set[str]:
    """Return the values that `design` expects in column `name`."""
    conditions = [design.keep, design.drop]
    for case in (case for cases in design.columns.values() for case in cases):
        recoded = dict.fromkeys(case.sources, [*(case.codes or {}), *case.replace, *case.missing])  # noqa: RUF024
        conditions += [case.when, case.unless, recoded]
    return {
        value
        for condition in conditions
        for column, values in condition.items()
        if normalize_name(column) == normalize_name(name)
        for value in map(cells.normalize_level, values)
    }
