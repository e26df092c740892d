"""The directory layouts of BIDS, JATOS, PsychoPy and Inquisit."""

import re
from bisect import bisect_left
from pathlib import Path

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.results import is_specified
from egs_ppl.experiments.reading.raw_table import RawTable, format_list
from egs_ppl.utils.errors import InputError

PATH_ORIGIN = "the file's path"
_BIDS_NAME = re.compile(r"sub-[^\W_]+(_[a-z]+-[^_]+)*_(beh|events)\.tsv")
_BIDS_ENTITY = re.compile(r"([a-z]+)-([^_]+)_")
_JATOS_PATTERN = "study_result_*/comp-result_*/data.txt"
_JATOS_RESULT = re.compile(r"study_result_(\d+)")
_LOOP_SUMMARY_COLUMNS = (re.compile(rb"_raw\b"), re.compile(rb"\border\b"))
_MAX_HEADER_BYTES = 2**16


def find_study_files(directory: Path) -> list[Path]:
    """Return the trial files of a BIDS dataset or of a JATOS export, or none for another directory."""
    # Without either of these files, tables in the directory itself are the data.
    is_bids_root = any(
        (directory / name).exists() for name in ("dataset_description.json", "participants.tsv")
    )
    bids_files = _find_bids_files(directory) if is_bids_root else []
    return bids_files or sorted(directory.glob(_JATOS_PATTERN))


def _find_bids_files(directory: Path) -> list[Path]:
    for kind in ("beh", "events"):
        paths = directory.glob(f"sub-*/**/sub-*_{kind}.tsv")
        if files := sorted(path for path in paths if _BIDS_NAME.fullmatch(path.name)):
            tasks = sorted({_parse_entities(path).get("task", "") for path in files})
            if len(tasks) > 1:
                raise InputError(
                    f"{directory}: this BIDS dataset has the tasks {format_list(tasks)}. In a design file, "
                    f"select "
                    f'one under [files], as in pattern = "sub-*/**/*_task-{tasks[0]}_*{kind}.tsv".'
                )
            return files
    return []


def remove_summaries(files: list[Path]) -> list[Path]:
    """Remove PsychoPy's loop summaries and Inquisit's summary files, if their logs are among `files`."""
    stems = sorted(str(path.with_suffix("")) for path in files)
    extending: set[str] = set()
    for stem in stems:
        end = bisect_left(stems, stem + "\U0010ffff")
        extending.update(other for other in stems[bisect_left(stems, stem) : end] if other != stem)
    has_inquisit_log = any(path.suffix.lower() == ".iqdat" and "_raw" in path.stem for path in files)
    return [
        path
        for path in files
        if not (str(path.with_suffix("")) in extending and _is_loop_summary(path))
        and not (has_inquisit_log and path.suffix.lower() == ".iqdat" and "_summary" in path.stem)
    ]


def add_identifiers_from_path(raw_table: RawTable, design: Design) -> None:
    """Take participant and session from a BIDS or JATOS path, unless the file or the design has them."""
    path = Path(raw_table.name)
    identifiers = {}
    if _BIDS_NAME.fullmatch(path.name):
        entities = _parse_entities(path)
        identifiers["participant"] = entities["sub"]
        # Two files cannot share a session, so each run is one.
        if session := "_run-".join(entities[key] for key in ("ses", "run") if key in entities):
            identifiers["session"] = session
    elif path.match(_JATOS_PATTERN) and (result := _JATOS_RESULT.fullmatch(path.parts[-3])):
        identifiers["participant"] = result[1]
    for name, value in identifiers.items():
        if not is_specified(name, raw_table, design):
            raw_table.cells = raw_table.cells.assign(**{name: value})
            raw_table.origins[name] = PATH_ORIGIN


def _parse_entities(path: Path) -> dict[str, str]:
    return dict(_BIDS_ENTITY.findall(path.name))


def _is_loop_summary(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(_MAX_HEADER_BYTES)
    return all(pattern.search(header) for pattern in _LOOP_SUMMARY_COLUMNS)
