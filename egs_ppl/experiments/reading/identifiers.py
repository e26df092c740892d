"""Assign a participant and a session to each row."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading.raw_table import RawTable, quote_value

_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")
_SEPARATOR_BEFORE_NUMBER = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=\d)")


def normalize_identifier(text: str) -> str:
    """Return a key for comparing identifiers: `P01`, `p1` and `p-01` are equal, and so are `02` and `2`."""
    return _LEADING_ZEROS.sub("", _SEPARATOR_BEFORE_NUMBER.sub("", text.casefold()))


def assign_participant_and_session(raw_tables: list[RawTable]) -> None:
    """Fill in absent `participant` and `session` columns so that no two files share a session."""
    for raw_table in raw_tables:
        if "participant" not in raw_table.cells:
            raw_table.cells["participant"] = raw_table.stem
            raw_table.origins["participant"] = (
                "the file's name" if raw_table.is_file else "one for the whole table"
            )
    _unify_participants(raw_tables)
    file_counts = Counter(
        name for raw_table in raw_tables for name in raw_table.cells["participant"].unique()
    )
    for raw_table in raw_tables:
        if "session" not in raw_table.cells:
            codes, participants = pd.factorize(raw_table.cells["participant"])
            sessions = [raw_table.stem if file_counts[name] > 1 else "1" for name in participants]
            raw_table.cells["session"] = pd.array(sessions, "str").take(codes)
            raw_table.origins["session"] = "one for each participant and file"


def list_sessions(raw_table: RawTable) -> list[tuple[str, str]]:
    """Return the table's pairs of participant and session, in order of first appearance."""
    participant_codes, participants = pd.factorize(raw_table.cells["participant"])
    session_codes, sessions = pd.factorize(raw_table.cells["session"])
    pairs = pd.unique(participant_codes * len(sessions) + session_codes)
    participant_indices, session_indices = np.divmod(pairs, len(sessions))
    return list(zip(participants[participant_indices], sessions[session_indices], strict=True))


def validate_sessions_distinct(raw_tables: list[RawTable]) -> None:
    """Reject a participant's session that is in two files, or is spelled in two ways."""
    first_seen: dict[tuple[str, str], tuple[RawTable, str]] = {}
    for raw_table in raw_tables:
        for participant, session in list_sessions(raw_table):
            key = (participant, normalize_identifier(session))
            first_table, first_spelling = first_seen.setdefault(key, (raw_table, session))
            if first_table is not raw_table:
                raw_table.raise_error(
                    f"participant {quote_value(participant)}, session {quote_value(session)} is also in "
                    f"{first_table.name}. Give each file its own participant or session, "
                    "or join them in one file."
                )
            if first_spelling != session:
                _raise_spelling_error(raw_table, "session", session, first_spelling, "elsewhere")


def _unify_participants(raw_tables: list[RawTable]) -> None:
    """Merge two spellings of one participant in files that state their sessions, and reject any others."""
    first_seen: dict[str, tuple[RawTable, str]] = {}
    for raw_table in raw_tables:
        replacements = {}
        local_spellings: dict[str, str] = {}
        for name in raw_table.cells["participant"].unique():
            key = normalize_identifier(name)
            if (local_spelling := local_spellings.setdefault(key, name)) != name:
                _raise_spelling_error(raw_table, "participant", name, local_spelling, "elsewhere")
            first_table, first_spelling = first_seen.setdefault(key, (raw_table, name))
            if first_spelling == name:
                continue
            if "session" not in raw_table.cells or "session" not in first_table.cells:
                _raise_spelling_error(
                    raw_table, "participant", name, first_spelling, f"in {first_table.name}"
                )
            replacements[name] = first_spelling
        if replacements:
            raw_table.cells["participant"] = raw_table.cells["participant"].replace(replacements)


def _raise_spelling_error(raw_table: RawTable, column: str, spelling: str, other: str, where: str) -> None:
    raw_table.validate_cells(
        raw_table.cells[column] == spelling,
        column,
        f"but {where} it is {quote_value(other)}. Use one spelling if they are the same {column}, and "
        f"clearly different names if not. In a design file, add replace = "
        f"{{ {quote_value(spelling)} = {quote_value(other)} }} to the entry for {column}.",
    )
