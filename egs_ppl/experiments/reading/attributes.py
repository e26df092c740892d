"""The trial table's `attrs`: the settings that fits, saved fits and a second `read_trials` need.

docs/data.md lists the keys.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.session_order import find_declared_rank

_INHERITED_OPTIONS = {"session_order", "repeated_rt", "high_error_rate"}
_ALWAYS_PRESENT_COLUMNS = {"participant", "session", "target_present", "distractor_count", "rt", "correct"}


@dataclass(frozen=True)
class InheritedSettings:
    """The settings that an earlier `read_trials` recorded in a DataFrame. A file has none.

    Attributes:
        design_options: Values for the keys of `Design` that the new design file does not set.
        are_lost: Whether the DataFrame seems to come from `read_trials`, but has no `attrs`.
    """

    rt_range: tuple[float, float] | None = None
    named_columns: list[str] = field(default_factory=list)
    location_coordinates: table.Coordinates | None = None
    design_options: dict[str, object] = field(default_factory=dict)
    are_lost: bool = False

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Read `frame.attrs`. A `session_order` that no longer matches the sessions is dropped."""
        options = dict(frame.attrs.get("reading_options", {}))
        if "session_order" in options and "session" in frame:
            sessions = frame["session"].unique()
            if any(find_declared_rank(str(name), options["session_order"]) is None for name in sessions):
                del options["session_order"]
        if frame.attrs.get("rt_unit") == "ms":
            options["rt_unit"] = "ms"
        return cls(
            rt_range=frame.attrs.get("rt_range"),
            named_columns=frame.attrs.get("named_columns", []),
            location_coordinates=table.get_location_coordinates(frame),
            design_options=options,
            are_lost="rt_range" not in frame.attrs and _has_trial_table_columns(frame),
        )

    def apply_to_design(self, design: Design) -> Design:
        """Return `design` with `design_options`. RTs that are already in ms are never rescaled."""
        updates = {
            name: value
            for name, value in self.design_options.items()
            if name == "rt_unit" or name not in design.model_fields_set
        }
        return design.model_copy(update=updates)


def build_attributes(
    trials: pd.DataFrame,
    design: Design,
    rt_range: tuple[float, float],
    named_columns: list[str],
    coordinates: table.Coordinates | None,
) -> dict[Hashable, object]:
    """Return the `attrs` of `trials`. Every value is JSON-serializable."""
    attributes: dict[Hashable, object] = {"rt_range": rt_range, "encoding_version": table.ENCODING_VERSION}
    if trials["rt"].notna().any():
        attributes["rt_unit"] = "ms"
    normalized_names = set(map(normalize_name, named_columns))
    other_columns = trials.columns.difference(table.list_standard_columns(trials), sort=False)
    if names := [str(name) for name in other_columns if normalize_name(name) in normalized_names]:
        attributes["named_columns"] = names
    options = design.model_dump(include=_INHERITED_OPTIONS, exclude_defaults=True)
    options |= {name: "degrees" for name in ("hue_unit", "orientation_unit") if getattr(design, name)}
    if options:
        attributes["reading_options"] = options
    if coordinates and "target_location" in trials:
        attributes["location_coordinates"] = coordinates
    return attributes


def _has_trial_table_columns(frame: pd.DataFrame) -> bool:
    """Return whether `frame` has every column that `read_trials` adds, with its conversion of `correct`."""
    dtypes = dict(frame.dtypes.items())
    return dtypes.keys() >= _ALWAYS_PRESENT_COLUMNS and pd.api.types.is_bool_dtype(dtypes["correct"])
