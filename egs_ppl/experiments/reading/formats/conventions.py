"""What R and PsychoPy write into a text table besides its trials."""

import re

import pandas as pd

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.raw_table import RawTable

_LOOP_SUMMARY_FOOTER = re.compile(r"\n[,;\t]*\nextraInfo[,;\t]*\n")
_MAX_FOOTER_CHARACTERS = 20_000
_ROW_NAMES = "column_1"


def remove_loop_summary_footer(text: str) -> str:
    """PsychoPy ends a loop summary with the run's settings, one a line."""
    footer = _LOOP_SUMMARY_FOOTER.search(text, max(len(text) - _MAX_FOOTER_CHARACTERS, 0))
    return text[: footer.start()] if footer else text


def remove_row_numbers(raw_table: RawTable, design: Design) -> None:
    """Row names that only count the rows say nothing. Any others stay as a column."""
    if list(raw_table.cells.columns[:1]) != [_ROW_NAMES]:
        return
    numbers = pd.to_numeric(raw_table.cells.iloc[:, 0], errors="coerce")
    is_count = numbers.is_monotonic_increasing and numbers.is_unique and (numbers % 1 == 0).all()
    if is_count and normalize_name(_ROW_NAMES) not in map(normalize_name, design.list_source_names()):
        raw_table.cells = raw_table.cells.iloc[:, 1:]
