"""The fit file: one netCDF file with the draws, the trial table, and the specification as JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from egs_ppl.fitting import netcdf
from egs_ppl.fitting.formula_migration import migrate_formulas
from egs_ppl.fitting.table_codec import decode_table, encode_json, encode_table
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.files import write_atomically

FORMAT = "egs-ppl fit"
FORMAT_VERSION = 4

_DECODING_ERRORS = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError)


class FitFileContents(NamedTuple):
    """The parts of a fit file. `specification` holds the model, options, priors and settings."""

    specification: dict[str, Any]
    trials: pd.DataFrame
    posterior: xr.Dataset
    sample_stats: xr.Dataset


def write(path: str | Path, contents: FitFileContents) -> None:
    """Write `contents` to `path` atomically, in the current format version."""
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "specification": encode_json(contents.specification),
    }
    groups = {
        "/": xr.Dataset(attrs=header),
        "posterior": contents.posterior,
        "sample_stats": contents.sample_stats,
        "trials": encode_table(contents.trials),
    }
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(netcdf.serialize_groups(groups))


def read(path: str | Path) -> FitFileContents:
    """Read a fit file of any released format version, upgraded to the current one.

    Raises:
        InputError: If the file is missing, damaged, not a fit, or of a newer version.
    """
    with convert_decoding_errors(path), netcdf.open_tree(_read_bytes(Path(path)), FORMAT) as tree:
        version = tree.attrs["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path}: its format, version {version}, is newer than this egs-ppl. Upgrade it."
            )
        specification = json.loads(tree.attrs["specification"])
        if version == 1:
            _upgrade_version_1(specification)
        if version <= 3:
            _upgrade_version_3(specification)
        trials = decode_table(netcdf.load_group(tree, "trials"))
        posterior = netcdf.load_group(tree, "posterior")
        if version <= 2:  # Written by egs-ppl 0.4.0 or earlier.
            try:
                specification, posterior = migrate_formulas(specification, trials, posterior)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
        return FitFileContents(specification, trials, posterior, netcdf.load_group(tree, "sample_stats"))


@contextmanager
def convert_decoding_errors(path: str | Path) -> Iterator[None]:
    """Report a failure to interpret the file at `path` as one `InputError`."""
    try:
        yield
    except InputError:
        raise
    except netcdf.UnsupportedContentError as error:
        raise InputError(
            f"{path}: it has {error}, which the netCDF4 library cannot read. Convert it once under Python "
            f"3.14, with egs.load({str(path)!r}).save('converted.nc')."
        ) from error
    except _DECODING_ERRORS as error:
        raise InputError(f"{path}: this is not a fit saved by egs-ppl, or it is damaged.") from error


def _read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with path.open("rb") as file:
            signature = file.read(len(netcdf.SIGNATURE))
        if signature != netcdf.SIGNATURE:
            raise ValueError("the file has no HDF5 signature")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error


def _upgrade_version_1(specification: dict[str, Any]) -> None:
    """In version 1 a repeated response helped for one trial only, and every fit was by MCMC."""
    if "response_repetition" in (priors := specification["priors"]):
        priors.setdefault("response_change_probability", "1.0")
        priors.setdefault("response_change_probability_spread", "0.0")
    specification["settings"].setdefault("method", "mcmc")


def _upgrade_version_3(specification: dict[str, Any]) -> None:
    """Up to version 3, the RT density of Competitive Guided Search began abruptly."""
    if specification.get("rival") == "competitive-guided-search":
        specification["priors"] |= {"onset_scale": "0.0", "onset_scale_spread": "0.0"}
