"""Put each participant's sessions in the order run."""

import re
from itertools import pairwise, zip_longest

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading.cells import normalize_level
from egs_ppl.experiments.reading.identifiers import list_sessions
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value

_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_MONTH = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?"
)
_YEAR = re.compile(r"(19|20)\d\d")
_ISO_DATE = re.compile(r"(?<!\d)(19|20)\d\d([-_./]?)(0[1-9]|1[0-2])\2[0-3]\d")
_YEAR_LAST_DATE = re.compile(r"(?<![a-z\d])\d\d?([-_./])\d\d?\1(\d\d|\d{4})(?!\d)")
_RANDOM_ID = re.compile(r"(?=[\da-f]*[a-f])[\da-f]{8,}")
_ORDINAL_LETTERS = "abcdefgh"

type _SortKey = tuple[tuple[int, int, str], ...]


def sort_sessions(
    trials: pd.DataFrame, raw_tables: list[RawTable], declared_order: list[str]
) -> pd.DataFrame:
    """Sort each participant's sessions into the order run. `trials` is the concatenation of `raw_tables`."""
    tables_by_session: dict[str, dict[str, RawTable]] = {}
    for raw_table in raw_tables:
        for participant, session in list_sessions(raw_table):
            tables_by_session.setdefault(participant, {})[session] = raw_table
    orders = {
        name: _order_sessions(name, sessions, declared_order) for name, sessions in tables_by_session.items()
    }
    if all(orders[name] == list(sessions) for name, sessions in tables_by_session.items()):
        return trials
    ordered = pd.MultiIndex.from_tuples([(name, session) for name in orders for session in orders[name]])
    ranks = ordered.get_indexer(pd.MultiIndex.from_frame(trials[["participant", "session"]]))
    return trials.iloc[np.argsort(ranks, kind="stable")].reset_index(drop=True)


def _order_sessions(
    participant: str, raw_tables: dict[str, RawTable], declared_order: list[str]
) -> list[str]:
    if len(raw_tables) == 1:
        return list(raw_tables)
    ranks = {}
    for session, raw_table in raw_tables.items():
        if (rank := find_declared_rank(session, declared_order)) is None:
            raw_table.raise_error(
                f"session {quote_value(session)} must match exactly one entry of the design file's "
                f"session_order, which lists {format_list(declared_order)}."
            )
        ranks[session] = rank
    ordered = sorted(raw_tables, key=lambda session: (ranks[session], _build_sort_key(session)))
    is_one_file = len({id(raw_table) for raw_table in raw_tables.values()}) == 1
    for earlier, later in pairwise(ordered):
        if ranks[earlier] != ranks[later] or _is_ordered_by_name(earlier, later, use_letters=not is_one_file):
            continue
        if is_one_file:
            return sorted(raw_tables, key=ranks.__getitem__)  # The rows of a file are in the order run.
        files = (
            ""
            if raw_tables[earlier] is raw_tables[later]
            else f" (the first is in {raw_tables[earlier].name})"
        )
        raw_tables[later].raise_error(
            f"the names of participant {quote_value(participant)}'s sessions {format_list([earlier, later])} "
            f"do not show which was run first{files}, and practice is fitted in that order. Number the "
            f"sessions in a column session, or list their names, or the words in them that differ, at the "
            f"top of a "
            'design file: session_order = ["pre", "post"].'
        )
    return ordered


def find_declared_rank(session: str, declared_order: list[str]) -> int | None:
    """Return the index of the one entry that is the session's name or a sequence of words in it."""
    if not declared_order:
        return 0
    if normalize_level(session) in declared_order:
        return declared_order.index(normalize_level(session))
    words = _join_tokens(session)
    ranks = [rank for rank, entry in enumerate(declared_order) if _join_tokens(entry) in words]
    return ranks[0] if len(ranks) == 1 else None


def _split_tokens(name: str) -> list[str]:
    return _TOKEN.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _join_tokens(name: str) -> str:
    return f" {' '.join(token.lstrip('0') or '0' for token in _split_tokens(name))} "


def _build_sort_key(name: str) -> _SortKey:
    """Natural order. A longer number is larger, which needs no conversion of arbitrarily long digits."""
    return tuple(
        (0, len(token.lstrip("0")), token.lstrip("0")) if token.isdigit() else (1, 0, token)
        for token in _split_tokens(name)
    )


def _is_ordered_by_name(earlier: str, later: str, use_letters: bool) -> bool:
    """Whether the first difference between two names is a session number, a letter or a year-first date."""
    pairs = zip_longest(_split_tokens(earlier), _split_tokens(later), fillvalue="")
    differences = [pair for pair in pairs if pair[0].lstrip("0") != pair[1].lstrip("0") or "" in pair]
    if not differences:
        return False
    first, second = differences[0]
    if len(first) == len(second) == 1 and first in _ORDINAL_LETTERS and second in _ORDINAL_LETTERS:
        return use_letters
    if not second.isdigit() or not (first.isdigit() or not first):
        return False
    if _YEAR.fullmatch(first) and _YEAR.fullmatch(second):
        return True
    if len(second) in (6, 8) and not _ISO_DATE.match(second):  # Such as 280323, a day-first date.
        return False
    return not (_differs_first_in_date_or_id(earlier, later) or _differs_first_in_day(differences, later))


def _differs_first_in_date_or_id(earlier: str, later: str) -> bool:
    earlier = earlier.casefold()
    later = later.casefold()
    offset = next(
        (index for index, pair in enumerate(zip(earlier, later, strict=False)) if pair[0] != pair[1]), -1
    )
    iso_date = _ISO_DATE.search(later)
    before_iso_date = later[: iso_date.start()] if iso_date else later
    matches = [*_YEAR_LAST_DATE.finditer(before_iso_date), *_RANDOM_ID.finditer(later)]
    return any(match.start() <= offset < match.end() for match in matches)


def _differs_first_in_day(differences: list[tuple[str, str]], later: str) -> bool:
    """Whether the months differ, and the first differing number is the day that precedes the month."""
    tokens = _split_tokens(later)
    differing = {second for _, second in differences}
    return any(
        day == differences[0][1] and month in differing and _MONTH.fullmatch(month)
        for day, month in pairwise(tokens)
    )
