"""Read JSON from jsPsych, JATOS, OSWeb and lab.js: arrays of trials, or objects with nested trials."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.records import Record, collect_records
from egs_ppl.experiments.reading.formats.results import BLOCK_LIST_NAME, add_result_participants
from egs_ppl.experiments.reading.formats.selection import has_rt_evidence, score_columns, select_table
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable, format_list, quote_value
from egs_ppl.utils.errors import InputError

type KeyPath = tuple[str, ...]
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_ROOT = "."
_WILDCARD = "*"
_TOKEN = re.compile(r"[^\s,]")
_SAMPLE_CHARACTERS = 2_000_000
_SAMPLE_RECORD_COUNT = 1_000
_MIN_NESTED_TRIAL_COUNT = 10


class _Element(NamedTuple):
    """An object that is not inside another. `array_index` changes with each array, and is 0 outside them."""

    record: Record
    array_index: int
    end: int


def read_json(path: Path, text: str, design: Design) -> RawTable:
    """Return a row for each trial record in the decoded `text` of `path`."""
    try:
        return _read_elements(path, _parse_elements(text), design)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg})."
        ) from error
    except RecursionError as error:
        raise InputError(f"{path}: the JSON is nested too deeply.") from error


def _read_elements(path: Path, elements: Iterator[_Element], design: Design) -> RawTable:
    sample = _read_sample(elements)
    key_path = _select_key_path(path, [element.record for element in sample], design)
    collector = _TrialCollector()
    if not key_path and len(sample) == 1 and not sample[0].array_index:
        records = _transpose_columns(sample[0].record)
    else:
        records = collector.iterate_trials(chain(iter(sample), elements), key_path)
    del sample  # Lets a long list of nested trials be freed once it has been collected.
    cells = collect_records(path, records)
    if cells.empty:
        where = f" under {quote_value('.'.join(key_path))}" if key_path else ""
        raise NoTrialsError(f"{path}: the JSON holds no list of trials{where}.")
    format_name = f"JSON, trials under {quote_value('.'.join(key_path))}" if key_path else "JSON"
    is_filled = (cells != "").to_numpy().any(axis=1)
    raw_table = RawTable(
        str(path),
        cells if is_filled.all() else cells[is_filled],
        format_name=format_name,
        is_file=True,
        row_label="record",
        decimal=design.files.decimal or ".",
        read_description=f"Read as {format_name}, the columns are {format_list(cells.columns)}.",
    )
    if collector.result_indices:
        add_result_participants(raw_table, np.array(collector.result_indices)[is_filled], design)
    return raw_table


def _read_sample(elements: Iterator[_Element]) -> list[_Element]:
    sample = []
    for element in elements:
        sample.append(element)
        if element.end > _SAMPLE_CHARACTERS and len(sample) > 1:
            break
    return sample


def _parse_elements(text: str) -> Iterator[_Element]:
    """Parse one outermost object at a time, so that a long array is never in memory as a whole."""
    decode = json.JSONDecoder(strict=False).raw_decode
    position = 0
    depth = 0
    array_index = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token[0] == "[":
            depth += 1
            array_index += 1
        elif token[0] == "]" and depth:
            depth -= 1
        else:
            try:
                value, position = decode(text, token.start())
            except json.JSONDecodeError:
                raise
            except ValueError as error:  # Python limits the digits of an integer.
                raise json.JSONDecodeError("a number is too long", text, token.start()) from error
            if isinstance(value, dict):
                yield _Element(value, array_index if depth else 0, position)
    if depth:
        raise json.JSONDecodeError("the file ends inside an array", text, len(text))


def _select_key_path(path: Path, records: list[Record], design: Design) -> KeyPath:
    """Return the keys that lead from an outermost object to its trials; none if it is itself a trial."""
    requested = design.files.table
    if requested is not None:
        return () if requested == _ROOT else tuple(requested.split("."))
    columns: dict[KeyPath, dict[str, None]] = {(): {}}
    counts: Counter[KeyPath] = Counter()
    _collect_column_names(records, (), columns, counts)
    if len(records) == 1 and len(columns) > 1 and not _has_rt_list(records[0], design):
        del columns[()]
    scores = {key_path: score_columns(names, design) for key_path, names in columns.items()}
    best_score = max(scores.values())
    best = [key_path for key_path, score in scores.items() if score == best_score]
    # A list inside the elements of another is either a participant's trials or a trial's details.
    rejected = set()
    for inner in best:
        for outer in (inner[:length] for length in range(len(inner)) if inner[:length] in best):
            is_detail = has_rt_evidence(columns[outer], design) or (
                counts[inner] < _MIN_NESTED_TRIAL_COUNT * counts[outer]
                and counts[outer] > counts[inner] ** 0.5
            )
            rejected.add(inner if is_detail else outer)
    remaining = {".".join(key_path) or _ROOT: key_path for key_path in best if key_path not in rejected}
    remaining = remaining or {_ROOT: ()}
    return remaining[select_table(path, {name: columns[keys] for name, keys in remaining.items()}, design)]


def _has_rt_list(record: Record, design: Design) -> bool:
    lists = [key for key, value in record.items() if isinstance(value, list) and not _is_record_list(value)]
    return has_rt_evidence(lists, design)


def _collect_column_names(
    records: list[Record],
    key_path: KeyPath,
    columns: dict[KeyPath, dict[str, None]],
    counts: Counter[KeyPath],
) -> None:
    """Add the names and count of `records`, and of each nested list of records, to `columns` and `counts`."""
    counts[key_path] += len(records)
    names = columns.setdefault(key_path, {})
    for record in records[:_SAMPLE_RECORD_COUNT]:
        for keys, value in _flatten_record(record):
            if _is_record_list(value):
                nested = [element for element in value if isinstance(element, dict)]
                _collect_column_names(nested, key_path + keys, columns, counts)
            else:
                names[".".join(keys)] = None


def _flatten_record(record: Record, prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(element, dict) for element in value[:2])


def _transpose_columns(record: Record) -> Iterator[Record]:
    """Yield the rows of an object whose longest arrays are columns."""
    lengths = {key: len(value) for key, value in record.items() if isinstance(value, list)}
    row_count = max(lengths.values(), default=0)
    columns = {key: record[key] for key, length in lengths.items() if length > row_count / 2}
    if len(columns) < 2 or any(len(column) != row_count for column in columns.values()):
        return
    constants = {key: value for key, value in record.items() if key not in lengths}
    for row in zip(*columns.values(), strict=True):
        yield constants | dict(zip(columns, row, strict=True))


class _TrialCollector:
    """Yields trials, and notes in `result_indices` which result each belongs to."""

    def __init__(self) -> None:
        self.result_indices: list[int] = []
        self._result_index = 0

    def iterate_trials(self, elements: Iterable[_Element], key_path: KeyPath) -> Iterator[Record]:
        for record, array_index, _ in elements:
            if key_path:
                self._result_index += 1
                yield from self._iterate_nested_trials(record, key_path, {})
            else:
                self._result_index = array_index or self._result_index
                self.result_indices.append(self._result_index)
                yield record

    def _iterate_nested_trials(
        self, record: Record, key_path: KeyPath, inherited: Record
    ) -> Iterator[Record]:
        """Yield the trials under `key_path`, each with the scalar fields of the objects around it."""
        key, *rest = key_path
        keys = list(record) if key == _WILDCARD else [key]
        others = {name: value for name, value in record.items() if name not in keys}
        scalars = {
            ".".join(keys): value for keys, value in _flatten_record(others) if not isinstance(value, list)
        }
        inherited = _merge_records(inherited, scalars)
        for name in keys:
            value = record.get(name)
            fields = inherited | {"key": name} if key == _WILDCARD else inherited
            is_result = not BLOCK_LIST_NAME.search(name)
            if key == _WILDCARD and is_result:
                self._result_index += 1
            for child in value if isinstance(value, list) else [value]:
                if not isinstance(child, dict):
                    continue
                if rest:
                    if isinstance(value, list) and is_result:
                        self._result_index += 1
                    yield from self._iterate_nested_trials(child, tuple(rest), fields)
                else:
                    self.result_indices.append(self._result_index)
                    yield _merge_records(fields, child)


def _merge_records(outer: Record, inner: Record) -> Record:
    """An outer field that has the name of an inner one gets the prefix `parent.`."""
    merged = outer | inner
    if len(merged) < len(outer) + len(inner):
        merged |= {f"parent.{name}": value for name, value in outer.items() if name in inner}
    return merged
