"""Convert hues and orientations to degrees, and reject those whose unit is doubtful."""

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.raw_table import RawTable

_DEGREES_PER_UNIT = {"degrees": 1.0, "radians": 180 / np.pi, "turns": 360.0}
_MAX_RADIANS = 6.3


def convert_angles(trials: pd.DataFrame, raw_table: RawTable, design: Design, has_rts: bool) -> None:
    """Convert the columns of `trials` in place. An error names `raw_table`."""
    items = ["target", *table.list_distractor_kinds(trials)]
    for dimension, unit in (("hue", design.hue_unit), ("orientation", design.orientation_unit)):
        if dimension not in table.list_dimensions(trials):
            continue
        names = [f"{item}_{dimension}" for item in items]
        if unit is None and not table.is_generated(trials):
            _validate_degrees(trials[names].to_numpy(float), dimension, raw_table, has_rts)
        if unit not in (None, "degrees"):
            for name in trials.columns.intersection([*names, *(f"{name}_sd" for name in names)]):
                trials[name] = (trials[name] * _DEGREES_PER_UNIT[unit]).round(9)


def _validate_degrees(angles: np.ndarray, dimension: str, raw_table: RawTable, has_rts: bool) -> None:
    values = np.unique(angles[~np.isnan(angles)])
    if len(values) < 2 or (largest := np.abs(values).max()) > _MAX_RADIANS:
        return
    # Experiments do use differences of a few degrees, but in round steps.
    step = 1 if dimension == "hue" else 0.25
    are_consecutive = values[0] in (0, 1) and (np.diff(values) == 1).all()
    are_codes = are_consecutive and (dimension == "hue" or (has_rts and largest <= 4))
    if are_codes or (values % step != 0).any():
        raw_table.raise_error(
            f"every {dimension} lies between {values.min():g} and {values.max():g}, which is unlikely in "
            f'degrees. At the top of a design file, set {dimension}_unit = "radians", "turns" (0 to 1 for '
            '360 degrees) or "degrees". If the numbers are codes, give their degrees with codes.'
        )
