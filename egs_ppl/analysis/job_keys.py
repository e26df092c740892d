"""The key of a stored result: a hash of canonical JSON that holds every input of the result."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd

from egs_ppl.utils.software import get_software_versions

_KEY_LENGTH = 20
_JAX_OPTIONS = (
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_enable_x64",
    "jax_threefry_partitionable",
)


class _NotSerializableError(Exception):
    """The value's data do not determine its behaviour, as with a user's function or class."""


def compute_job_keys(jobs: Sequence[Any]) -> list[str | None]:
    """Return the key of each dataclass in `jobs`, or None if its result depends on code outside egs-ppl."""
    environment = {
        "software": get_software_versions(),
        "jax": {name: getattr(jax.config, name) for name in _JAX_OPTIONS},
    }
    serializer = _Serializer()
    keys: list[str | None] = []
    for job in jobs:
        try:
            description = serializer.serialize_dataclass(job)
        except _NotSerializableError:
            keys.append(None)
        else:
            keys.append(_hash_json([environment, description])[:_KEY_LENGTH])
    return keys


class _Serializer:
    """Converts values to JSON types. A table that many jobs share is hashed once."""

    def __init__(self) -> None:
        self._table_hashes: dict[int, str] = {}

    def serialize_dataclass(self, value: Any) -> dict[str, Any]:
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"class": _get_class_name(value), "fields": self.serialize(members)}

    def serialize(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return {"table": self._hash_table(value)}
        if isinstance(value, np.ndarray):
            return {"array": _hash_values(pd.Series(value.ravel())), "shape": value.shape}
        if isinstance(value, np.generic):
            return self.serialize(value.item())
        if not getattr(value, "is_reproducible", True):
            raise _NotSerializableError
        if is_dataclass(value):
            if not _get_class_name(value).startswith("egs_ppl."):
                raise _NotSerializableError
            return self.serialize_dataclass(value)
        if isinstance(value, Mapping):
            items = [[self.serialize(key), self.serialize(item)] for key, item in value.items()]
            return {"mapping": sorted(items, key=json.dumps)}
        if isinstance(value, list | tuple):
            return [self.serialize(item) for item in value]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        raise _NotSerializableError

    def _hash_table(self, table: pd.DataFrame) -> str:
        if id(table) not in self._table_hashes:
            description = {
                "names": _hash_values(table.columns.to_series()),
                "index": _hash_values(table.index.to_series()),
                "columns": [_hash_values(column) for _, column in table.items()],
                "attrs": self.serialize(table.attrs),
            }
            self._table_hashes[id(table)] = _hash_json(description)
        return self._table_hashes[id(table)]


def _hash_values(column: pd.Series) -> str:
    """Hash the dtype and the values. `pandas.util.hash_pandas_object` equates 1, True and "1"."""
    dtype = column.dtype
    content: Any
    if isinstance(dtype, pd.CategoricalDtype):
        content = [dtype.ordered, _hash_values(dtype.categories.to_series()), _hash_values(column.cat.codes)]
    elif isinstance(dtype, pd.StringDtype):
        codes, levels = pd.factorize(column)
        content = [levels.tolist(), _hash_values(pd.Series(codes))]
    elif isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        values = column.to_numpy()
        if dtype.kind == "f":
            values = np.where(np.isnan(values), np.nan, values)  # NaN has many bit patterns.
        content = hashlib.sha256(values.tobytes()).hexdigest()
    else:
        content = [[_get_class_name(value), str(value)] for value in column]
    return _hash_json([str(dtype), content])


def _hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _get_class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"
