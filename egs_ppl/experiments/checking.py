"""Read a data set, and report how it was interpreted and which effects it shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.effects import Effect, effects
from egs_ppl.experiments.reading import ReadResult, Source, read_study
from egs_ppl.experiments.reading.candidates import RT_NAME
from egs_ppl.experiments.reading.raw_table import RawTable, format_list
from egs_ppl.experiments.reading.roles import split_words
from egs_ppl.experiments.sequence import list_order_notes
from egs_ppl.experiments.sessions import SESSION_KEYS

_MAX_PLAUSIBLE_ERROR_RATE = 0.4
_MAX_SHOWN_COORDINATE_COUNT = 3
_KEYS_OMITTED_FROM_REPR = ("other_columns", "location_coordinates")


class FileSummary(TypedDict):
    """How one file was read. `trials`, `filtered_rows` and `timeouts` are counts."""

    name: str
    format: str
    trials: int
    filtered_rows: int
    timeouts: int
    rt_unit: str
    rt_unit_reason: str


class DataSummary(TypedDict):
    """The output of `egs check --json`, without its effects. docs/check.md describes the keys."""

    participants: int
    sessions: int
    trials: int
    mean_rt: float
    error_rate: float
    task: Literal["detection", "discrimination"]
    features: list[str]
    set_sizes: list[int]
    rt_range: list[float]
    location_coordinates: table.Coordinates | None
    fitted: int
    exclusions: dict[str, int]
    files: list[FileSummary]
    skipped_files: list[str]
    columns: dict[str, str]
    other_columns: list[str]
    notes: list[str]


@dataclass(frozen=True, repr=False)
class Check:
    """The result of `check`.

    Attributes:
        trials: The trial table.
        summary: How the data were read.
        effects: Each effect that the table can show, with its observed values.
    """

    trials: pd.DataFrame
    summary: DataSummary
    effects: list[tuple[Effect, pd.Series]]

    def to_dict(self) -> dict[str, object]:
        """Return `summary` and the effects as JSON-serializable values."""
        effects = {}
        for effect, values in self.effects:
            rows = values.rename("value").reset_index().to_dict("records")
            effects[effect.name] = {"title": effect.title, "unit": effect.unit, "rows": rows}
        return {**self.summary, "effects": effects}

    def __repr__(self) -> str:
        lines = [
            f"{key}: {value}" for key, value in self.summary.items() if key not in _KEYS_OMITTED_FROM_REPR
        ]
        sections = ["\n".join(lines)]
        for effect, values in self.effects:
            sections.append(f"{effect.title} ({effect.unit})\n{values.round(1).to_string()}")
        return "\n\n".join(sections)


def check(source: Source, design: str | Path | None = None) -> Check:
    """Read trials as a fit would, without fitting.

    Args:
        source: A file, several files, a directory or a DataFrame.
        design: A TOML file that maps another layout onto the trial table's columns.

    Returns:
        The trial table, a summary of how it was read, and its observed effects.

    Raises:
        UnmappedError: If the columns need a design file; `write_draft` starts one.
        InputError: For other invalid input.
    """
    result = read_study(source, design)
    observed = [(effect, effect.observed(result.trials)) for effect in effects(result.trials)]
    return Check(result.trials, _summarize_data(result), observed)


def _summarize_data(result: ReadResult) -> DataSummary:
    trials = result.trials
    reasons = table.exclusions(trials)
    is_in_range = table.exclusions(trials, errors=True) == ""
    standard_columns = table.list_standard_columns(trials)
    return DataSummary(
        participants=trials["participant"].nunique(),
        sessions=trials.groupby(SESSION_KEYS).ngroups,
        trials=len(trials),
        mean_rt=float(trials["rt"][is_in_range & trials["correct"]].mean()),
        error_rate=float((~trials["correct"][is_in_range]).mean()),
        task="detection" if table.is_detection(trials) else "discrimination",
        features=table.list_dimensions(trials),
        set_sizes=sorted(trials["set_size"].unique().tolist()),
        rt_range=list(table.get_rt_range(trials)),
        location_coordinates=table.get_location_coordinates(trials),
        fitted=int((reasons == "").sum()),
        exclusions={reason: count for reason, count in reasons.value_counts().items() if reason},
        files=[_summarize_file(raw_table) for raw_table in result.raw_tables],
        skipped_files=result.skipped,
        columns=_describe_column_origins(result),
        other_columns=[str(name) for name in trials if name not in standard_columns],
        notes=[*result.notes, *list_order_notes(trials), *_list_plausibility_notes(result)],
    )


def _summarize_file(raw_table: RawTable) -> FileSummary:
    return FileSummary(
        name=raw_table.name,
        format=raw_table.format_name,
        trials=len(raw_table.cells),
        filtered_rows=raw_table.filtered_row_count,
        timeouts=raw_table.timeout_count,
        rt_unit=raw_table.rt_unit,
        rt_unit_reason=raw_table.rt_unit_reason,
    )


def _describe_column_origins(result: ReadResult) -> dict[str, str]:
    """Map each standard column to the source of its values, with alternatives if the files differ."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for raw_table in result.raw_tables:
        for name in table.list_standard_columns(raw_table.cells):
            default = "an even split of the remaining items" if name.endswith("_count") else "always true"
            counts[name][raw_table.origins.get(name, default)] += 1
    origins = {name: ", or ".join(counts[name]) for name in table.list_standard_columns(result.trials)}
    if coordinates := table.get_location_coordinates(result.trials):
        origins["target_location"] += f", with {_describe_coordinates(coordinates)}"
    return origins


def _describe_coordinates(coordinates: table.Coordinates) -> str:
    shown = list(coordinates.items())[:_MAX_SHOWN_COORDINATE_COUNT]
    examples = [f"{label} at ({x:.3g}, {y:.3g})" for label, (x, y) in shown]
    ending = ", ..." if len(coordinates) > len(examples) else ""
    return f"coordinates for {len(coordinates):,} locations: {', '.join(examples)}{ending}"


def _list_plausibility_notes(result: ReadResult) -> list[str]:
    """Describe properties of the data that are valid, but often come from a wrong mapping."""
    trials = result.trials
    notes = []
    if not all(raw_table.is_rt_mapped for raw_table in result.raw_tables):
        other_names = [name for name in trials if name != "rt" and not str(name).startswith("predicted_rt")]
        rt_candidates = [name for name in other_names if RT_NAME.search(split_words(name))]
        if rt_candidates:
            notes.append(
                f"The RT is the column rt, not {format_list(rt_candidates)}. A design file can choose "
                f"another."
            )
    if timeout_count := sum(raw_table.timeout_count for raw_table in result.raw_tables):
        notes.append(f"Trials that timed out, and so have no RT although one is logged: {timeout_count:,}.")
    error_rates = (~trials["correct"]).groupby(trials["participant"]).mean()
    inaccurate_participants = error_rates.index[error_rates > _MAX_PLAUSIBLE_ERROR_RATE]
    if len(inaccurate_participants):
        notes.append(
            f"Over {_MAX_PLAUSIBLE_ERROR_RATE:.0%} of the trials are errors for participant "
            f"{format_list(inaccurate_participants, max_count=8)}. Check what `correct` was read from."
        )
    if "response" in trials and table.is_detection(trials):
        response_counts = trials.groupby([*SESSION_KEYS, "target_present"])["response"].nunique()
        if response_counts.max() > 1:
            notes.append(
                "response varies among trials with the same answer. It should be the correct answer, "
                "not the key that was pressed."
            )
    return notes
