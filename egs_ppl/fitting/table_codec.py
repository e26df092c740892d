"""Convert a trial table, with columns of any name and type, to netCDF's numeric variables and back."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def encode_json(value: object) -> str:
    """Return `value` as JSON. NumPy values become numbers and lists, and other non-JSON types text."""
    return json.dumps(value, default=_convert_to_json_type)


def encode_table(trials: pd.DataFrame) -> xr.Dataset:
    """Return `trials` as a dataset of `column0`, `column1` and so on, since netCDF forbids some names.

    Each variable's attribute `column` has its name and type, and the attribute `table` has `trials.attrs`.
    """
    variables = {}
    for index, (name, column) in enumerate(trials.items()):
        values, description = _encode_column(column)
        attributes = {"column": encode_json({"name": name, **description})}
        variables[f"column{index}"] = ("row", values, attributes)
    return xr.Dataset(variables, attrs={"table": encode_json(trials.attrs)})


def decode_table(dataset: xr.Dataset) -> pd.DataFrame:
    """Invert `encode_table`."""
    columns = {}
    for index in range(len(dataset)):
        variable = dataset[f"column{index}"]
        description = json.loads(variable.attrs["column"])
        columns[description["name"]] = _decode_column(variable.to_numpy(), description)
    trials = pd.DataFrame(columns)
    trials.attrs = json.loads(dataset.attrs["table"])
    trials.attrs["rt_range"] = tuple(trials.attrs["rt_range"])
    return trials


def _encode_column(column: pd.Series) -> tuple[np.ndarray, dict[str, Any]]:
    """All but NumPy's real numbers become indices into a list of `levels`, with -1 for a missing value."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        is_supported = dtype.kind != "f" or dtype.itemsize in (4, 8)
        return column.to_numpy(None if is_supported else float), {"dtype": str(dtype)}
    if isinstance(dtype, pd.CategoricalDtype):
        levels = dtype.categories
        description = {"dtype": str(levels.dtype), "levels": levels.tolist(), "ordered": dtype.ordered}
        return column.cat.codes.to_numpy(), description
    if isinstance(dtype, pd.StringDtype):
        codes, levels = pd.factorize(column)
        return codes, {"dtype": str(dtype), "levels": levels.tolist()}
    # Lists and records cannot be hashed, and 1 and True hash alike, so cells are compared as JSON.
    texts = column.astype(object).map(_encode_cell, na_action="ignore")
    codes, levels = pd.factorize(texts)
    return codes, {"dtype": str(dtype), "levels": [json.loads(text) for text in levels]}


def _decode_column(values: np.ndarray, description: dict[str, Any]) -> pd.Series:
    dtype = description["dtype"]
    if "levels" not in description:
        return pd.Series(values).astype(dtype)
    if "ordered" in description:
        categories = _restore_dtype(pd.Series(description["levels"], dtype=object), dtype)
        return pd.Series(pd.Categorical.from_codes(values, pd.Index(categories), description["ordered"]))
    levels = pd.Series([*description["levels"], None], dtype=object)
    return _restore_dtype(pd.Series(levels.to_numpy()[values], dtype=object), dtype)


def _restore_dtype(values: pd.Series, dtype: str) -> pd.Series:
    """Values stay as JSON gave them if pandas cannot convert them back, as with intervals."""
    try:
        return values.astype(dtype)
    except TypeError, ValueError, NotImplementedError:
        return values


def _encode_cell(value: object) -> str:
    try:
        return encode_json(value)
    except TypeError, ValueError:  # A record with keys that JSON does not allow, or one that holds itself.
        return json.dumps(str(value))


def _convert_to_json_type(value: Any) -> object:
    if isinstance(value, np.floating):
        return float(value)
    return value.tolist() if isinstance(value, np.ndarray | np.integer | np.bool) else str(value)
