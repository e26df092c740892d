"""Draft the [columns] entries of the trial table's fixed columns."""

import re

import numpy as np

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.candidates import DISTRACTORS_NAME, Candidates, ColumnSummary
from egs_ppl.experiments.reading.design import UNDECIDED
from egs_ppl.experiments.reading.draft.text import describe_values, format_recoding, format_string

_COLUMN_DESCRIPTIONS = {
    "participant": "An identifier. Without it, each file is one participant.",
    "session": "Learning restarts in each session. Optional.",
    "block": "Optional.",
    "trial": "A counter. It shows gaps and rows out of order.",
    "set_size": "The number of items, the target included.",
    "target_present": "True or false. Without it, the target is always present.",
    "target_location": "Optional.",
    "distractor_locations": "In the same labels as target_location. Optional.",
    "response": "The correct answer, not the key that was pressed. Optional.",
    "rt": "The time from the display to the response, in ms or seconds.",
    "correct": "True or false. Without it, every response counts as correct.",
}
_REQUIRED = ("set_size", "rt")
# Leaving one of these out, when the log has it, would pool participants or count errors as hits.
_REQUIRED_IF_LOGGED = ("participant", "target_present", "correct")
_ERROR_NAME = re.compile(r"\b(err|errors?|incorrect|mistakes?|wrong|miss|fehler)\b")
_STATUS_CODES = {"1": "true", "2": "false", "3": "false"}
_TRUE_LEVEL = re.compile(r"correct|hits?|present|correct.?rej\w*|richtig")
_FALSE_LEVEL = re.compile(
    r"incorrect|errors?|wrong|miss(es)?|false.?alarms?|absent|no.?target|fehler|timed?.?out"
)


def draft_entries(
    candidates: dict[str, Candidates], origins: dict[str, str], run_counter: str | None
) -> list[str]:
    """Return the lines for each column.

    `origins` says where the reader takes a column from that the files themselves lack, and `run_counter`
    names a column that restarts with each participant.
    """
    lines = []
    for name, meaning in _COLUMN_DESCRIPTIONS.items():
        lines.append(f"# {meaning}")
        if name in origins:
            lines.append(f'# {name} = "{UNDECIDED}"  # by default, {format_string(origins[name])[1:-1]}')
        elif name == "participant" and run_counter and not candidates[name].is_by_name:
            lines.append(f"participant = {{ restarts = {format_string(run_counter)} }}")
        else:
            lines += _draft_entry(name, candidates)
        lines.append("")
    return lines


def _draft_entry(name: str, candidates: dict[str, Candidates]) -> list[str]:
    columns, is_by_name = candidates[name]
    options = [
        f"{name} = {_format_origin(name, column, candidates)}  # {describe_values(column)}"
        for column in columns
    ]
    if len(options) == 1 and (is_by_name or name == "rt" or (name == "correct" and _find_status(candidates))):
        return options
    if not options and name == "participant":
        return _draft_restarts(candidates["trial"].columns)
    choice = f'{name} = "{UNDECIDED}"'
    if options:
        choice += "  # choose among these"
        choice += ":" if is_by_name or name in _REQUIRED else ", or delete this line if none is meant:"
    if name == "set_size" and not is_by_name:
        options.append("set_size = { value = 4 }  # if it never changes")
    is_required = name in _REQUIRED or (bool(options) and name in _REQUIRED_IF_LOGGED)
    return [choice if is_required else f"# {choice}", *(f"#   {option}" for option in options)]


def _draft_restarts(counters: list[ColumnSummary]) -> list[str]:
    lines = [f'# participant = "{UNDECIDED}"']
    for counter in counters[:1]:
        entry = f"participant = {{ restarts = {format_string(counter.name)} }}"
        lines.append(f"#   {entry}  # if participants follow one another in a file")
    return lines


def _find_status(candidates: dict[str, Candidates]) -> ColumnSummary | None:
    """Return PsyToolkit's STATUS column, if it is the only sign of accuracy."""
    columns = candidates["correct"].columns
    is_unambiguous = (
        len(columns) == 1 and columns[0].is_status and (columns[0].is_unnamed or columns[0].words == "status")
    )
    return columns[0] if is_unambiguous else None


def _format_origin(name: str, column: ColumnSummary, candidates: dict[str, Candidates]) -> str:
    source = format_string(column.name)
    if name == "set_size" and DISTRACTORS_NAME.search(column.words):
        presence = [format_string(other.name) for other in candidates["target_present"].columns] or ["1"]
        return f"{{ sum = [{source}, {presence[0] if len(presence) == 1 else format_string(UNDECIDED)}] }}"
    if name == "rt":
        return _format_rt(column, _find_status(candidates))
    if name == "correct" and column.is_status:
        return format_recoding(column, _STATUS_CODES)
    if name == "correct" and column.is_boolean and _is_error_flag(column):
        return f"{{ from = {source}, codes = {{ 0 = true, 1 = false }} }}"
    if name in ("correct", "target_present") and not column.is_boolean:
        levels = dict.fromkeys(map(cells.normalize_level, column.levels))
        return format_recoding(column, {level: _guess_boolean(level) for level in levels})
    return source


def _format_rt(column: ColumnSummary, status: ColumnSummary | None) -> str:
    source = format_string(column.name)
    keys = []
    if column.has_lists:
        keys.append('element = "first"')
    if status is not None and "3" in status.levels:
        keys.append(f"unless = {{ {format_string(status.name)} = 3 }}")
    return f"{{ from = {source}, {', '.join(keys)} }}" if keys else source


def _is_error_flag(column: ColumnSummary) -> bool:
    levels = [cells.normalize_level(level) for level in column.levels]
    if not set(levels) <= {"0", "1", "true", "false", "yes", "no"}:
        return False
    is_mostly_false = levels[int(np.bincount(column.filled_codes).argmax())] in cells.FALSE_WORDS
    return bool(_ERROR_NAME.search(column.words)) or (is_mostly_false and column.is_unnamed)


def _guess_boolean(level: str) -> str:
    if _TRUE_LEVEL.fullmatch(level):
        return "true"
    return "false" if _FALSE_LEVEL.fullmatch(level) else format_string(UNDECIDED)
