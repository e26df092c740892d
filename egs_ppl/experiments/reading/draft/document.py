"""Assemble the sections of a draft design file."""

import glob
import itertools
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.candidates import (
    MAX_CATEGORY_COUNT,
    Candidates,
    ColumnSummary,
    find_candidates,
)
from egs_ppl.experiments.reading.design import UNDECIDED, Design
from egs_ppl.experiments.reading.directory_layouts import PATH_ORIGIN
from egs_ppl.experiments.reading.draft.columns import draft_entries
from egs_ppl.experiments.reading.draft.features import draft_extractions, draft_features
from egs_ppl.experiments.reading.draft.filters import draft_filters
from egs_ppl.experiments.reading.draft.text import describe_values, format_array, format_string
from egs_ppl.experiments.reading.formats.headers import NO_HEADER, make_default_header
from egs_ppl.experiments.reading.formats.selection import has_rt_evidence
from egs_ppl.experiments.reading.loading import Source, load_raw_tables
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.utils.files import write_atomically

_PREAMBLE = f'''\
# A draft design file. Replace each "{UNDECIDED}", check the other lines, and give the items' features.
# A line that starts with # has no effect until the # is removed. Then run:
#     egs check YOUR_DATA --design THIS_FILE
version = 1
# rt_unit = "ms"  # or "s"; by default it is inferred from the median
# rt_range = [150, 10000]  # in ms; trials outside it still update the learner
# features = "none"  # only if no feature guides this search, as for a 2 among 5s'''
_CONSTANTS = """
# Features that are the same on every trial. Each needs a value for the target and for every kind of
# distractor. Orientation is in degrees from vertical; any other name, such as shape, takes any words.
[constants]
# target_color = "red"
# target_orientation = 0
# distractor_color = "green"
# distractor_orientation = 0
# distractor2_color = "red"  # a second kind, as in conjunction search
# distractor2_orientation = 90"""
_DEFAULT_NAME = re.compile(r"column_\d{1,5}")
_EMPTY_DESIGN = Design.model_validate({})


def write_draft(source: Source, output_directory: str | Path = ".") -> Path:
    """Write a draft design file for data whose columns are not the trial table's.

    Args:
        source: A file, several files, a directory or a DataFrame.
        output_directory: The output directory.

    Returns:
        The path of the draft: `design.toml` or, if that is another file, `design-2.toml` and so on.
    """
    content = draft_design(source).encode()
    names = itertools.chain(["design.toml"], (f"design-{number}.toml" for number in itertools.count(2)))
    paths = (Path(output_directory, name) for name in names)
    path = next(path for path in paths if not os.path.lexists(path) or _has_content(path, content))
    if not path.exists():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    return path


def draft_design(source: Source) -> str:
    """Return a commented design file. Where several columns could be meant, it lists them and picks none."""
    raw_tables, _ = load_raw_tables(source, _EMPTY_DESIGN)
    example = max(raw_tables, key=lambda raw_table: (_has_rts(raw_table), len(raw_table.cells)))
    similar = [raw_table for raw_table in raw_tables if _is_similar(raw_table, example)]
    dissimilar = [raw_table for raw_table in raw_tables if not _is_similar(raw_table, example)]
    frames = [raw_table.cells.loc[:, ~raw_table.cells.columns.duplicated()] for raw_table in similar]
    rows = pd.concat(frames, ignore_index=True).drop(columns=list(example.origins))

    columns = _summarize_columns(rows)
    all_candidates = find_candidates(columns)
    filters = draft_filters(columns, all_candidates)
    trial_columns = columns
    candidates = all_candidates
    if not filters.is_kept.all():
        trial_columns = _summarize_columns(rows[filters.is_kept])
        candidates = find_candidates(trial_columns)
        # A column that is empty on all trials may still be the RT, if the filter is wrong.
        candidates["rt"] = all_candidates["rt"] if all_candidates["rt"].is_by_name else candidates["rt"]
    mapped_names = {
        column.name for matches in candidates.values() if matches.is_by_name for column in matches.columns
    }

    lines = [_PREAMBLE, *_draft_order(columns, candidates["session"])]
    lines += _draft_files(example, similar, dissimilar)
    lines += filters.lines
    lines += ["", "# The trial table's name = the name in your files.", "[columns]"]
    lines += draft_entries(candidates, example.origins, _find_restarting_counter(similar))
    lines += draft_extractions(trial_columns)
    lines += draft_features(trial_columns, mapped_names)
    lines += [_CONSTANTS, "", f"# The columns, over all {len(rows):,} rows:"]
    lines += [f"#   {format_string(column.name)}: {describe_values(column)}" for column in columns]
    return "\n".join(lines) + "\n"


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and os.access(path, os.R_OK) and path.read_bytes() == content


def _has_rts(raw_table: RawTable) -> bool:
    return has_rt_evidence(raw_table.cells.columns, _EMPTY_DESIGN)


def _is_similar(raw_table: RawTable, example: RawTable) -> bool:
    names = set(example.cells)
    return len(names & set(raw_table.cells)) >= 0.8 * len(names)


def _summarize_columns(rows: pd.DataFrame) -> list[ColumnSummary]:
    return [ColumnSummary(name, column) for name, column in rows.items()]


def _find_restarting_counter(raw_tables: list[RawTable]) -> str | None:
    """jsPsych's `trial_index` counts all rows of a run, so within a file it restarts only with a new run."""
    for raw_table in raw_tables:
        if list(raw_table.cells).count("trial_index") == 1 and "trial_type" in raw_table.cells:
            numbers = cells.parse_numbers(raw_table.cells["trial_index"]).dropna()
            if (np.diff(numbers) < 0).any():
                return "trial_index"
    return None


def _draft_order(columns: list[ColumnSummary], sessions: Candidates) -> list[str]:
    lines = []
    names = [column.name for column in columns]
    if "order" in names and any(name.endswith("_raw") for name in names):
        lines.append('sort_by = ["order"]  # PsychoPy\'s loop summary lists the trials by condition')
    for column in sessions.columns[:1]:
        if column.numbers is None and 1 < len(column.levels) <= MAX_CATEGORY_COUNT:
            lines.append(f"# session_order = {format_array(column.levels)}  # put these in the order run")
    return lines


def _draft_files(example: RawTable, similar: list[RawTable], dissimilar: list[RawTable]) -> list[str]:
    if not example.is_file:
        return []
    path = Path(example.name)
    lines = [
        "",
        "[files]",
        f"# {format_string(path.name)} was read as {format_string(example.format_name)[1:-1]}.",
    ]
    if dissimilar:
        others = ", ".join(format_string(Path(raw_table.name).name) for raw_table in dissimilar[:8])
        lines.append(f"# This draft is for {format_string(path.name)}. These have other columns: {others}.")
    if PATH_ORIGIN in example.origins.values():  # A BIDS or JATOS layout needs neither pattern nor name.
        return lines
    pattern = _find_pattern(similar, dissimilar)
    # Other files with RTs may hold trials, and only the user can leave those out.
    is_needed = pattern and dissimilar and _has_rts(example) and not any(map(_has_rts, dissimilar))
    entry = f"pattern = {format_string(pattern or glob.escape(path.name))}  # which files of a directory"
    lines.append(entry if is_needed else f"# {entry}")
    template = format_string("{participant}_{session}" + path.suffix)
    lines.append(f"# name = {template}  # if a name such as {format_string(path.name)} gives both")
    if NO_HEADER in example.read_description:
        numbers = [
            int(name.removeprefix("column_")) for name in example.cells if _DEFAULT_NAME.fullmatch(name)
        ]
        header = make_default_header(max(numbers, default=1))
        lines.append("# The files have no header. If you rename a column here, rename it below too.")
        lines.append(f"header = {format_array(header)}")
    return lines


def _find_pattern(included: list[RawTable], excluded: list[RawTable]) -> str | None:
    """Return the shortest glob pattern, of a few, that matches the files `included` and none `excluded`."""
    paths = [Path(raw_table.name) for raw_table in included]
    names = [path.name for path in paths]
    prefix = glob.escape(_find_common_prefix(names))
    ending = glob.escape(_find_common_prefix([name[::-1] for name in names])[::-1])
    suffix = glob.escape(paths[0].suffix)
    # A prefix such as "p0" would leave out the participants from p10 on, once they are added.
    prefix = prefix.rstrip("0123456789")
    for pattern in (f"*{suffix}", f"{prefix}*{suffix}", f"*{ending}", f"{prefix}[0-9]*{suffix}"):
        matches_all = all(path.match(pattern) for path in paths)
        if matches_all and not any(Path(raw_table.name).match(pattern) for raw_table in excluded):
            return pattern
    return None


def _find_common_prefix(names: list[str]) -> str:
    positions = itertools.takewhile(lambda characters: len(set(characters)) == 1, zip(*names, strict=False))
    return "".join(characters[0] for characters in positions)
