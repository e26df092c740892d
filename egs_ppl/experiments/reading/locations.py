"""Normalize location labels and responses, so that equal values are equal strings."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.raw_table import RawTable

_BRACKETED = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_NESTED = re.compile(r"[\[(]\s*[\[(]|[\[(].*[\])].*[\[(]")
_COORDINATE_SEPARATOR = re.compile(r"[\s,;]+")
_LABEL_SEPARATOR = re.compile(r"[,;|]*\s[\s,;|]*|[;|]")


def read_locations(raw_table: RawTable, items: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Return the location and `response` columns that the table has. `items` is from `read_items`."""
    further_kinds = [kind for kind in table.list_distractor_kinds(raw_table.cells) if kind != "distractor"]
    normalizers: dict[str, Callable[[str], str]] = {
        "target_location": normalize_label,
        "distractor_locations": _normalize_label_list,
        **{f"{kind}_locations": _normalize_label_list for kind in further_kinds},
        "response": _normalize_response,
    }
    columns = {
        name: cells.map_distinct(raw_table.cells[name], partial(_normalize_or_none, normalize), "str")
        for name, normalize in normalizers.items()
        if name in raw_table.cells
    }
    if "target_location" in columns:  # Many programs draw and log a location for a target that is absent.
        columns["target_location"] = columns["target_location"].where(items["target_present"])
    for kind in further_kinds:
        if (name := f"{kind}_locations") in columns:
            count = items[f"{kind}_count"]
            columns[name] = columns[name].where(count > 0)
            label_count = cells.map_distinct(columns[name], lambda text: len(text.split()), int)
            is_inconsistent = (label_count > 0) & (label_count != count)
            raw_table.validate_cells(is_inconsistent, name, f"but must list {kind}_count locations, or none.")
    return columns


def normalize_item_labels(text: str) -> str:
    """Normalize a cell of one of several columns that together list the distractors' locations."""
    return _normalize_label_list(text) if _NESTED.match(text) else normalize_label(text)


def _normalize_or_none(normalize: Callable[[str], str], text: str) -> str | None:
    return normalize(text) or None


def _normalize_response(text: str) -> str:
    return "" if text.lower() in cells.MISSING else _normalize_token(text)


@lru_cache(maxsize=4096)
def normalize_label(text: str) -> str:
    """Return a label without spaces: `Top left` becomes `top_left`, and `[0.5, 2.0]` becomes `0.5_2`."""
    if point := _BRACKETED.fullmatch(text):
        return "_".join(filter(None, map(normalize_label, _COORDINATE_SEPARATOR.split(point[1]))))
    text = text.strip("'\"")
    return "" if text.lower() in cells.NO_VALUE else _normalize_token(text).replace(" ", "_")


def _normalize_label_list(text: str) -> str:
    if _NESTED.match(text):
        parts = [point[0] for point in _BRACKETED.finditer(text)]
    elif bracketed := _BRACKETED.fullmatch(text):
        parts = re.split(r"[,;]" if "," in text or ";" in text else r"\s", bracketed[1])
    else:
        parts = _LABEL_SEPARATOR.split(text)
        if len(parts) == 1:
            parts = text.split(",")
    return " ".join(filter(None, (normalize_label(part.strip()) for part in parts)))


def _normalize_token(text: str) -> str:
    number = cells.parse_number(text)
    # Rounded, because computed coordinates differ in their last digits.
    return cells.format_cell(round(number, 6) + 0.0) if np.isfinite(number) else cells.normalize_level(text)
