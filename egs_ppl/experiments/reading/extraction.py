"""Extract text by a regular expression. Arrow's engine, RE2, takes time linear in the text's length."""

import pyarrow as pa
import pyarrow.compute as pc

MAX_PATTERN_LENGTH = 500


def validate_pattern(pattern: str) -> str:
    """Return `pattern`, or raise `ValueError` if RE2 cannot compile it."""
    if not 0 < len(pattern) <= MAX_PATTERN_LENGTH:
        raise ValueError(f"expected a regular expression of 1 to {MAX_PATTERN_LENGTH} characters")
    try:
        extract_matches([""], pattern)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{error}. Look-around and backreferences are not supported") from error
    return pattern


def extract_matches(texts: list[str], pattern: str) -> list[str | None]:
    """Return the first group of each text's first match, or the whole match if there is no group.

    The result is None where `pattern` does not match.
    """
    array = pa.array(texts, pa.string())
    is_match = pc.match_substring_regex(array, pattern)
    # `extract_regex` accepts only named groups, so the whole text is replaced by the group.
    group = r"\2" if _has_group(pattern) else r"\1"
    extracted = pc.replace_substring_regex(array, f"^(?s:.*?)({pattern})(?s:.*)$", group)
    return pc.if_else(is_match, extracted, None).to_pylist()


def _has_group(pattern: str) -> bool:
    try:
        pc.replace_substring_regex(pa.array([""]), pattern, r"\1")
    except pa.ArrowInvalid:
        return False
    return True
