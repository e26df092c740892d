"""Reject data in which a column's default value would contradict another column or another file."""

from collections.abc import Collection
from typing import NoReturn

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import roles
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value
from egs_ppl.experiments.reading.roles import ColumnProfile
from egs_ppl.utils.errors import UnmappedError

_REQUIRED_IN_EVERY_FILE = ("participant", "target_present", "correct", *table.TRAILING_COLUMNS[:3])
_ALTERNATIVES = {
    "participant": "list it under ignore",
    "correct": "list it under ignore, or set correct = true under [constants] if there were no errors",
    "target_present": "list it under ignore, or set target_present = true under [constants]",
}
_MIN_ROW_COUNT = 20
_MIN_AGREEMENT = 0.7


def profile_other_columns(raw_table: RawTable, named_columns: Collection[str]) -> list[ColumnProfile]:
    """Profile the columns whose meaning neither the trial table nor the design file determines."""
    known_names = {*table.list_standard_columns(raw_table.cells), *named_columns}
    return [
        ColumnProfile(name, column)
        for name, column in raw_table.cells.items()
        if name not in known_names and not str(name).startswith("original_")
    ]


def validate_unmapped_columns(raw_table: RawTable, profiles: list[ColumnProfile]) -> None:
    """Reject a table that lacks an optional column but seems to hold it under another name."""
    columns = raw_table.cells
    if "participant" not in columns:
        counter = (
            roles.parse_counter(ColumnProfile("trial", columns["trial"])) if "trial" in columns else None
        )
        counter = None if "block" in columns or "session" in columns else counter
        for profile in profiles:
            if roles.is_participant_column(profile, counter):
                _raise_unmapped_error(raw_table, "participant", profile)
    if "target_present" not in columns:
        for profile in profiles:
            if roles.is_presence_column(profile) and not _duplicates_distractor_column(raw_table, profile):
                _raise_unmapped_error(raw_table, "target_present", profile)
    if "correct" not in columns and "rt" in columns:
        candidates = [ColumnProfile("response", columns["response"])] if "response" in columns else []
        candidates += profiles
        for profile in sorted(candidates, key=lambda profile: not roles.has_accuracy_name(profile)):
            if roles.is_accuracy_column(profile) and not _duplicates_distractor_column(raw_table, profile):
                _raise_unmapped_error(raw_table, "correct", profile)
        _validate_keys_match_answers(raw_table, candidates)


def validate_columns_in_every_file(raw_tables: list[RawTable]) -> None:
    """Reject a file that lacks a column which another has, and which would silently take its default."""
    for name in _REQUIRED_IN_EVERY_FILE:
        with_column = [raw_table for raw_table in raw_tables if name in raw_table.cells]
        without_column = [raw_table for raw_table in raw_tables if name not in raw_table.cells]
        if with_column and without_column:
            without_column[0].raise_error(
                f"no column {name}, although {with_column[0].name} has one. Add it, or in a design file list "
                f"the "
                f'alternatives: {name} = [{{ from = "{name}", optional = true }}, {{ from = "other" }}]. The '
                "last can be a constant, { value = ... }."
            )


def validate_participants_across_files(
    raw_tables: list[RawTable], profiles: list[list[ColumnProfile]]
) -> None:
    """Reject files that would each be a participant, although an identifier shows that two are the same."""
    first_tables: dict[tuple[object, str], RawTable] = {}
    for raw_table, table_profiles in zip(raw_tables, profiles, strict=True):
        if "participant" in raw_table.cells:
            continue
        for profile in filter(roles.has_participant_name, table_profiles):
            if len(profile.levels) != 1:
                continue
            first_table = first_tables.setdefault((profile.name, profile.levels[0]), raw_table)
            if first_table is not raw_table:
                evidence = f", and has the same value in {first_table.name}"
                _raise_unmapped_error(raw_table, "participant", profile, evidence)


def _raise_unmapped_error(
    raw_table: RawTable, name: str, profile: ColumnProfile, evidence: str = ""
) -> NoReturn:
    raw_table.raise_error(
        f"there is no column {name}, but {quote_value(profile.name)} looks like one{evidence}. Rename it, or "
        f"map it under [columns] in a design file: {name} = {quote_value(profile.name)}. If it means "
        f"something else, {_ALTERNATIVES[name]}.",
        UnmappedError,
    )


def _duplicates_distractor_column(raw_table: RawTable, profile: ColumnProfile) -> bool:
    """Whether a column only repeats which displays have a further kind of distractor."""
    kinds = tuple(f"{kind}_" for kind in table.list_distractor_kinds(raw_table.cells)[1:])
    for name, column in raw_table.cells.items():
        if str(name).startswith(kinds) and name != profile.name:
            codes = ColumnProfile(name, column).codes
            pair_count = len(pd.MultiIndex.from_arrays([codes, profile.codes]).unique())
            if pair_count == len(pd.unique(codes)) == len(pd.unique(profile.codes)):
                return True
    return False


def _validate_keys_match_answers(raw_table: RawTable, profiles: list[ColumnProfile]) -> None:
    """Reject a log that shows errors only as a key that differs from the correct answer."""
    columns = raw_table.cells
    answers = [profile for profile in profiles if roles.CORRECT_ANSWER_NAME.search(profile.words)]
    answers += [
        ColumnProfile(name, columns[name]) for name in ("target_present", "response") if name in columns
    ]
    participants = pd.factorize(columns["participant"])[0] if "participant" in columns else 0
    for key in filter(roles.has_key_name, profiles):
        for answer in answers:
            if key.name == answer.name or not key.is_categorical or not answer.is_categorical:
                continue
            rows = pd.DataFrame({"participant": participants, "answer": answer.codes, "key": key.codes})
            rows = rows[(key.codes >= 0) & (answer.codes >= 0)]
            if len(rows) < _MIN_ROW_COUNT:
                continue
            agreement = _compute_purity(rows, ["participant", "answer"])
            if max(_MIN_AGREEMENT, _compute_purity(rows, ["participant"]) + 0.15) < agreement < 1:
                pair = format_list([key.name, answer.name])
                raw_table.raise_error(
                    f"there is no column correct, but the columns {pair} disagree on {1 - agreement:.1%} of "
                    "the trials, as errors would. If they use the same codes, set correct = { equal = "
                    f"[{pair}] }} under [columns] in a design file. If there were no errors, set correct = "
                    "true under [constants].",
                    UnmappedError,
                )


def _compute_purity(rows: pd.DataFrame, factors: list[str]) -> float:
    """Return the share of rows whose key is the most frequent one for their levels of `factors`."""
    counts = rows.value_counts([*factors, "key"])
    return float(np.sum(counts.groupby(level=factors).max()) / len(rows))
