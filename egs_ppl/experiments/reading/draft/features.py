"""Draft the [columns] entries of features, and of conditions that are logged only in a file name."""

import re

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.colors import parse_color
from egs_ppl.experiments.reading.candidates import MAX_CATEGORY_COUNT, ColumnSummary
from egs_ppl.experiments.reading.design import UNDECIDED
from egs_ppl.experiments.reading.draft.text import describe_values, format_recoding, format_string
from egs_ppl.experiments.reading.names import canonicalize_name

_FEATURE_NAME = re.compile(r"\b(tar|dist|dis\b|stim|cond)|colou?r|\bori|\bhue|shape|tilt|angle")
_TARGET_NAME = re.compile(r"\b(t|tgt|tar\w*|odd\w*)\b")
_DISTRACTOR_NAME = re.compile(r"\b(d|dis\w*|rest|others?|non ?targets?)\b")
_DIMENSION_NAMES = {"orientation": r"\bori|tilt|angle", "hue": "hue", "shape": "shape"}
_STIMULUS_FILE = re.compile(r".*\.(png|jpe?g|bmp|gif|tiff?|svg|webp|mp4)", re.IGNORECASE)
_FILE_NAME_FIELD = re.compile(r"(?<![A-Za-z0-9])([A-Za-z]+)[-_]?([0-9][0-9A-Za-z]*)")


def draft_features(columns: list[ColumnSummary], mapped_names: set[str]) -> list[str]:
    """Return the lines for feature columns. `mapped_names` are the columns that have another use."""
    lines = ["# Features that change from trial to trial: target_<name> and distractor_<name>."]
    if existing_dimensions := table.list_dimensions(
        pd.DataFrame(columns=[canonicalize_name(column.name) for column in columns])
    ):
        return [
            *lines,
            f"# The files already have columns for {', '.join(map(format_string, existing_dimensions))}.",
        ]
    options = [column for column in columns if column.name not in mapped_names and _may_be_feature(column)]
    color_pair = _find_color_pair(options)
    for item, column in color_pair.items():
        lines.append(f"{item}_color = {format_string(column.name)}  # {describe_values(column)}")
    for column in options:
        if column in color_pair.values():
            continue
        item = "distractor" if _DISTRACTOR_NAME.search(column.words) else "target"
        for dimension, codes in _guess_dimensions(column).items():
            plain = f"{format_string(column.name)}  # {describe_values(column)}"
            lines.append(f"# {item}_{dimension} = {format_recoding(column, codes) if codes else plain}")
    if not options:
        lines.append('# target_color = { from = "?", codes = { 1 = "red" } }')
    return lines


def draft_extractions(columns: list[ColumnSummary]) -> list[str]:
    """Suggest an entry for each field, such as `colour2`, that the names of stimulus files vary in."""
    lines = []
    for column in columns:
        if not column.varies or not all(map(_STIMULUS_FILE.fullmatch, column.levels)):
            continue
        fields = [dict(reversed(_FILE_NAME_FIELD.findall(level))) for level in column.levels]
        for prefix in reversed(fields[0]):
            values = [matches.get(prefix) for matches in fields]
            if None in values or not 1 < len(set(values)) <= MAX_CATEGORY_COUNT:
                continue
            pattern = f"(?:^|[^A-Za-z0-9]){prefix}[-_]?([0-9][0-9A-Za-z]*)"
            entry = f"{{ from = {format_string(column.name)}, extract = '{pattern}' }}"
            lines.append(f"# image_{prefix.lower()} = {entry}  # {', '.join(sorted(map(str, set(values))))}")
    return (
        ["# Conditions in the names of stimulus files. Later entries can use them.", *lines, ""]
        if lines
        else []
    )


def _may_be_feature(column: ColumnSummary) -> bool:
    if not column.varies or column.filled_count <= column.row_count / 4:
        return False
    is_categorical = len(column.levels) <= MAX_CATEGORY_COUNT
    if _FEATURE_NAME.search(column.words):
        return is_categorical or column.numbers is not None
    return is_categorical and _has_color_values(column)


def _has_color_values(column: ColumnSummary) -> bool:
    return all(map(parse_color, column.levels))


def _find_color_pair(columns: list[ColumnSummary]) -> dict[str, ColumnSummary]:
    """Return the target's and the distractors' colour, if one column is named for each and they differ."""
    colors = list(filter(_has_color_values, columns))
    distractors = [column for column in colors if _DISTRACTOR_NAME.search(column.words)]
    targets = [column for column in colors if _TARGET_NAME.search(column.words) and column not in distractors]
    if len(targets) != 1 or len(distractors) != 1:
        return {}
    (target,) = targets
    (distractor,) = distractors
    is_filled = (target.codes >= 0) & (distractor.codes >= 0)
    # Where they can be equal, the second is more likely a singleton's colour than the distractors'.
    is_equal = np.array(target.levels)[target.codes] == np.array(distractor.levels)[distractor.codes]
    if is_equal[is_filled].any() or distractor.filled_count < 0.9 * target.filled_count:
        return {}
    return {"target": target, "distractor": distractor}


def _guess_dimensions(column: ColumnSummary) -> dict[str, dict[str, str]]:
    """Return the dimensions that a column may describe, each with the codes that it would need."""
    undecided = format_string(UNDECIDED)
    if _has_color_values(column):
        return {"color": {}}
    for dimension, pattern in _DIMENSION_NAMES.items():
        if re.search(pattern, column.words) and (column.numbers is not None or dimension == "shape"):
            return {dimension: {}}
    if len(column.levels) > MAX_CATEGORY_COUNT:
        return {"NAME": {}}
    # Values such as `redHorizontal` name their features.
    colors = {}
    angles = {}
    for level in column.levels:
        color = re.search("red|green|blue|yellow", level.lower())
        colors[level] = format_string(color[0]) if color else undecided
        angles[level] = "90" if "horiz" in level.lower() else "0" if "vert" in level.lower() else undecided
    guesses = {"color": colors, "orientation": angles}
    dimensions = {name: codes for name, codes in guesses.items() if set(codes.values()) != {undecided}}
    return dimensions or ({"color": colors} if re.search("colou?r", column.words) else {"NAME": {}})
