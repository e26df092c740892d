"""Decode a text file, and pass it to the reader of the format that its first characters show."""

import re
from pathlib import Path

import charset_normalizer

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.delimited import read_delimited
from egs_ppl.experiments.reading.formats.eprime import LOG_START, read_eprime_log
from egs_ppl.experiments.reading.formats.json_records import JSON_SUFFIXES, read_json
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable
from egs_ppl.utils.errors import InputError

_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": "Windows-1252"}
_JSON_START = re.compile(r'[\s\[]*(\{\s*["}]|\[\s*\]\s*(\Z|[\[{]))')


def read_text_file(path: Path, design: Design) -> RawTable:
    """Read JSON, an E-Prime log or a delimited table."""
    text, encoding = decode_file(path, design.files.encoding)
    if path.suffix.lower() in JSON_SUFFIXES or (_JSON_START.match(text) and not design.files.header):
        raw_table = read_json(path, text, design)
    elif LOG_START.match(text):
        raw_table = read_eprime_log(path, text, design)
    else:
        raw_table = read_delimited(path, text, design)
    if encoding != "UTF-8":
        raw_table.format_name += f" ({encoding})"
        raw_table.read_description += f" The file was decoded as {encoding}."
    return raw_table


def decode_file(path: Path, encoding: str | None) -> tuple[str, str]:
    """Return the text, with LF line endings, and the name of its encoding."""
    text, encoding = _decode(path, encoding)
    if "\0" in text:
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path}, line {line_number}: there is a NUL character, so this is a binary file or a damaged "
            'one. If it is UTF-16 without a byte order mark, set encoding = "utf-16-le" under [files] in a '
            "design file."
        )
    text = text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    if not text or text.isspace():
        raise NoTrialsError(f"{path}: the file is empty.")
    text = text.replace("\r\n", "\n")
    return text.replace("\r", "\n"), encoding


def _decode(path: Path, encoding: str | None) -> tuple[str, str]:
    content = path.read_bytes()
    if encoding:
        try:
            return content.decode(encoding), encoding.upper().removesuffix("-SIG")
        except UnicodeError as error:
            raise InputError(
                f"{path}: this is not {encoding.upper()} text, which the design file's encoding declares."
            ) from error
    # chunk_size=0 turns off the scoring of prose, which can prefer Windows-1252 for a valid UTF-8 table.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=list(_ENCODING_NAMES), preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{path}: this is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8, "
            "or set encoding under [files] in a design file."
        )
    return str(match), _ENCODING_NAMES[match.encoding]
