"""Read and write netCDF-4 that means the same to h5netcdf (Python 3.14) and to netCDF4 (Python 3.15).

Files are passed as bytes, because netCDF4 rejects some valid paths.
"""

import hashlib
import io
import json
import unicodedata
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr

SIGNATURE = b"\x89HDF\r\n\x1a\n"

_ENGINE: Any = "h5netcdf" if find_spec("h5netcdf") and find_spec("h5py") else "netcdf4"
_CHECKSUM_MARKER = b"egs-ppl sha256"
_CHECKSUM_BYTES = 32
_MAX_NAME_BYTES = 255
_LONG_NAME = f"a parameter name of more than {_MAX_NAME_BYTES} bytes"


class UnsupportedContentError(Exception):
    """h5netcdf wrote something outside the netCDF standard, as fits before version 3 could."""


def serialize_groups(groups: Mapping[str, xr.Dataset]) -> bytes:
    """Return a netCDF-4 file of `groups`. A checksum follows the HDF5 data, where other readers ignore it."""
    tree = xr.DataTree.from_dict({name: _escape_group(group) for name, group in groups.items()})
    content = tree.to_netcdf(engine=_ENGINE)
    return b"".join([content, _CHECKSUM_MARKER, hashlib.sha256(content).digest()])


def open_tree(content: bytes, file_format: str) -> xr.DataTree:
    """Open a file's `content`. Raises `ValueError` unless its `format` attribute is `file_format`."""
    _validate_checksum(content)
    validate_root = _validate_with_h5py if _ENGINE == "h5netcdf" else _validate_with_netcdf4
    validate_root(content, file_format)
    return xr.open_datatree(content, engine=_ENGINE)


def load_group(tree: xr.DataTree, name: str) -> xr.Dataset:
    """Load the group `name` into memory, with its original variable names and labels."""
    return _unescape_group(tree[name].to_dataset().load())


def _validate_checksum(content: bytes) -> None:
    """HDF5 can hang, crash or return wrong values on a damaged file. Earlier formats have no checksum."""
    trailer = content[-len(_CHECKSUM_MARKER) - _CHECKSUM_BYTES :]
    if trailer.startswith(_CHECKSUM_MARKER):
        digest = hashlib.sha256(memoryview(content)[: -len(trailer)]).digest()
        if not trailer.endswith(digest):
            raise ValueError("the checksum does not match the content")


def _validate_with_h5py(content: bytes, file_format: str) -> None:
    """If h5netcdf is first to find the root group damaged, its destructor prints a traceback."""
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        if dict(file.attrs)["format"] not in (file_format, file_format.encode()):
            raise ValueError(f"the format attribute is not {file_format!r}")


def _validate_with_netcdf4(content: bytes, file_format: str) -> None:
    """netCDF4 garbles a long name. It takes float16 for strings, and then crashes."""
    import netCDF4

    # From version 3, which has `variable_names`, a float16 column is stored as float64.
    if b'"dtype": "float16"}' in content and b"variable_names" not in content:
        raise UnsupportedContentError("a float16 column")
    try:
        file = netCDF4.Dataset("in-memory", memory=content)
    except UnicodeDecodeError as error:
        if len(error.object) > _MAX_NAME_BYTES:
            raise UnsupportedContentError(_LONG_NAME) from error
        raise
    with file:
        if file.getncattr("format") != file_format:
            raise ValueError(f"the format attribute is not {file_format!r}")
        names = [name for group in file.groups.values() for name in group.variables]
    if any(len(name.encode()) > _MAX_NAME_BYTES for name in names):
        raise UnsupportedContentError(_LONG_NAME)


def _escape_group(group: xr.Dataset) -> xr.Dataset:
    """The attribute `variable_names` maps each stored name to the real one, in the variables' order."""
    if not group.data_vars:
        return group
    stored_names = {
        name: name if _is_portable_name(str(name)) else f"renamed_variable_{index}"
        for index, name in enumerate(group.data_vars)
    }
    escaped = group.drop_encoding().rename_vars(stored_names)
    for name, labels in group.coords.items():
        values = labels.to_numpy().tolist()
        if labels.dtype.kind in "OU" and not all(map(str.isprintable, values)):
            texts = np.array([json.dumps(value) for value in values])
            escaped.coords[name] = (labels.dims, texts, {"escaped_as": "JSON"})
    real_names = {stored_name: name for name, stored_name in stored_names.items()}
    return escaped.assign_attrs(variable_names=json.dumps(real_names))


def _unescape_group(group: xr.Dataset) -> xr.Dataset:
    if "variable_names" not in group.attrs:
        return group
    real_names = json.loads(group.attrs.pop("variable_names"))
    group = group[list(real_names)].rename_vars(real_names)
    for name, labels in list(group.coords.items()):
        if "escaped_as" in labels.attrs:
            group.coords[name] = np.array([json.loads(text) for text in labels.to_numpy()])
    return group


def _is_portable_name(name: str) -> bool:
    """netCDF4 rejects other names, or normalizes them."""
    return (
        name.isprintable()
        and len(name.encode()) <= _MAX_NAME_BYTES
        and unicodedata.is_normalized("NFC", name)
        and name[:1].isalnum()
        and not name.endswith(" ")
        and "/" not in name
    )
