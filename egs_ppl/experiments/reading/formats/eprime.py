"""Read the text log that E-Prime writes beside its .edat file.

The log is a header and a sequence of frames, each a list of attributes at one level of the experiment.
A frame is written when it ends, so a block's frame follows those of its trials.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.records import Record, collect_records
from egs_ppl.experiments.reading.formats.selection import get_rt_sources
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable, format_list
from egs_ppl.utils.errors import InputError

LOG_START = re.compile(r"\s*\*\*\* Header Start \*\*\*")
_SECTION_END = re.compile(r"\*\*\* (Header|LogFrame) End \*\*\*")
_FRAME_START = re.compile(r"\s*Level: *(\d{1,2})\s+\*\*\* LogFrame Start \*\*\*")
_ATTRIBUTE = re.compile(r"^[\t ]*([^:\n]+):(.*)", re.MULTILINE)
_HEADER_LEVEL = 0


@dataclass
class _Layout:
    """Each frame's level and first line, in the order of the file."""

    levels: list[int]
    line_numbers: list[int]
    level_names: list[str]


def read_eprime_log(path: Path, text: str, design: Design) -> RawTable:
    """Return a row for each trial frame of `text`, with the attributes of the frames that contain it."""
    layout = _Layout([], [], [])
    frames = collect_records(path, _parse_frames(path, text, layout))
    frames.index = pd.Index(layout.line_numbers)
    levels = np.array(layout.levels, dtype=int)
    if not (levels > 1).any():
        raise NoTrialsError(f"{path}: this E-Prime log has no trials.")
    is_filled = frames != ""
    is_trial = _find_trials(is_filled, levels, design)
    cells = _join_outer_frames(frames, is_filled, is_trial, levels, layout.level_names)
    for name in cells.columns[cells.columns.str.endswith(".RT")]:
        cells[name] = cells[name].mask(cells[name] == "0", "")  # E-Prime logs no response as an RT of 0.
    return RawTable(
        str(path),
        cells,
        format_name="E-Prime text log",
        is_file=True,
        row_label="frame at line",
        decimal=design.files.decimal,
        read_description=f"Read as an E-Prime text log, the attributes are {format_list(cells.columns)}.",
    )


def _parse_frames(path: Path, text: str, layout: _Layout) -> Iterator[Record]:
    """Yield the attributes of each header and complete frame, and fill in `layout`."""
    position = 0
    line_number = 1
    for end in _SECTION_END.finditer(text):
        is_header = end[1] == "Header"
        start = (LOG_START if is_header else _FRAME_START).match(text, position)
        section = text[start.end() : end.start()] if start else ""
        if start is None or "Start ***" in section:
            raise InputError(
                f"{path}, line {line_number + 1}: this E-Prime frame lacks its start or its end."
            )
        attributes = _ATTRIBUTE.findall(section)
        if is_header:
            layout.level_names = [value.strip() for name, value in attributes if name == "LevelName"]
            attributes = [(name, value) for name, value in attributes if name != "LevelName"]
        layout.levels.append(_HEADER_LEVEL if is_header else int(start[1]))
        layout.line_numbers.append(line_number + text.count("\n", position, start.end()))
        line_number += text.count("\n", position, end.end())
        position = end.end()
        yield dict(attributes)


def _find_trials(is_filled: pd.DataFrame, levels: np.ndarray, design: Design) -> np.ndarray:
    """Mark the frames at the level where most RTs are logged, and any other frames with that RT."""
    rt_sources = set(map(normalize_name, get_rt_sources(design)))
    rt_names = [name for name in is_filled if normalize_name(name) in rt_sources]
    rt_names = rt_names or [name for name in is_filled if name.endswith(".RT")]
    has_rt = levels == levels.max()
    if rt_names:
        has_rt = is_filled[is_filled[rt_names].sum().idxmax()].to_numpy() & (levels > 1)
    level_counts = Counter(levels[has_rt].tolist()) or Counter(levels.tolist())
    trial_level = level_counts.most_common(1)[0][0]
    # A block's frame repeats the attributes of an object that its trials share, and is not a trial.
    follows_inner_frame = np.append(False, levels[:-1] > levels[1:])
    return (levels == trial_level) | (has_rt & ~(follows_inner_frame & (levels < trial_level)))


def _join_outer_frames(
    frames: pd.DataFrame,
    is_filled: pd.DataFrame,
    is_trial: np.ndarray,
    levels: np.ndarray,
    level_names: list[str],
) -> pd.DataFrame:
    """Give each trial the attributes of the frames around it. A repeated name gets its level's name."""
    trial_rows = np.flatnonzero(is_trial)
    trial_names = frames.columns[is_filled[is_trial].any()]
    columns = {name: frames[name].to_numpy()[trial_rows] for name in trial_names}
    for level in range(levels[trial_rows].max() - 1, _HEADER_LEVEL - 1, -1):
        is_outer = (levels == level) & ~is_trial
        parent_rows = _find_parents(levels, level)[trial_rows]
        has_parent = (parent_rows >= 0) & is_outer[parent_rows] & (levels[trial_rows] > level)
        level_name = level_names[level - 1] if 0 < level <= len(level_names) else f"Level{level}"
        for name in frames.columns[is_filled[is_outer].any()]:
            values = np.where(has_parent, frames[name].to_numpy()[parent_rows], "")
            if name not in columns:
                columns[name] = values
                continue
            if level != _HEADER_LEVEL:  # The session's frame repeats the header.
                columns[f"{name}[{level_name}]"] = values
            if "." not in name:  # Inner levels inherit attributes, but not objects' properties.
                columns[name] = np.where(columns[name] == "", values, columns[name])
    return pd.DataFrame(columns, index=frames.index[trial_rows], dtype=object)


def _find_parents(levels: np.ndarray, level: int) -> np.ndarray:
    """Return, for each frame, the index of the frame that would contain it at `level`, or -1."""
    indices = pd.Series(np.arange(len(levels))).where(levels <= level)
    nearest = indices.ffill() if level == _HEADER_LEVEL else indices.bfill()
    return nearest.fillna(-1).to_numpy(dtype=int)
