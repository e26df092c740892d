"""The model file: a NumPy .npz archive of plain arrays, with a JSON header."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple, TypedDict
from zipfile import BadZipFile

import numpy as np
from jaxtyping import Float
from numpy.lib.npyio import NpzFile

from egs_ppl.images.features import (
    COLOR_COUNT,
    MAX_WORKING_AREA,
    MIN_WORKING_AREA,
    PATCH_VALUE_COUNT,
    SCALE_COUNT,
    AffineMap,
    FrontEnd,
)
from egs_ppl.images.resampling import ScalarMap
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.files import write_atomically

FORMAT = "egs-ppl image model"
FORMAT_VERSION = 1

_MAX_UNCOMPRESSED_BYTES = 32_000_000
"""More than ten times the size of the largest model that can be trained."""
_AFFINE_MAP_NAMES = (*(f"scale{index}" for index in range(SCALE_COUNT)), "whitening")
_PARSE_ERRORS = (BadZipFile, zlib.error, OSError, EOFError, LookupError, RuntimeError, TypeError, ValueError)


class TrainingRecord(TypedDict, total=False):
    """The settings and counts of a training run. The keys are part of the file format and the JSON output."""

    photographs: int
    with_target: int
    target_share: float
    ignore: list[str]
    location_prior: bool
    change_probability: float
    features: str
    filters: int
    seed: int


class StoredModel(NamedTuple):
    """The fields of an `ImageModel`."""

    front_end: FrontEnd
    rates: Float[np.ndarray, "2 channels"]
    prior: ScalarMap
    labels: tuple[str, ...]
    training: TrainingRecord


def write_model(path: str | Path, model: StoredModel) -> None:
    """Write `model` to `path` atomically. Equal models give identical bytes."""
    front_end = model.front_end
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "labels": model.labels,
        "pixels": front_end.working_area,
        "training": model.training,
    }
    arrays = {"header": np.array(json.dumps(header)), "rates": model.rates, "prior": model.prior}
    affine_maps = (*front_end.filter_banks, front_end.whitening)
    for name, affine_map in zip(_AFFINE_MAP_NAMES, affine_maps, strict=True):
        arrays[f"{name}_mean"] = affine_map.mean
        arrays[f"{name}_weights"] = affine_map.weights
    # Given a path instead of a file object, NumPy would append ".npz" to it.
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_model(path: str | Path) -> StoredModel:
    """Read and validate a model file. Every failure raises an `InputError` that names `path`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with Path(path).open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            model = _parse_archive(path, archive)
        _validate_model(model)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        raise InputError(f"{path}: this is not an image model saved by egs-ppl, or it is corrupt.") from error
    return model


def _parse_archive(path: str | Path, archive: NpzFile) -> StoredModel:
    members = archive.zip.infolist() if archive.zip else []
    if sum(member.file_size for member in members) > _MAX_UNCOMPRESSED_BYTES:
        raise ValueError(f"the archive exceeds {_MAX_UNCOMPRESSED_BYTES:,} bytes")
    header = json.loads(str(archive["header"]))
    if header["format"] != FORMAT:
        raise ValueError(f"the header's format is not {FORMAT!r}")
    version = header["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: its format, version {version}, is newer than this egs-ppl. Upgrade it.")
    *filter_banks, whitening = (
        AffineMap(archive[f"{name}_mean"], archive[f"{name}_weights"]) for name in _AFFINE_MAP_NAMES
    )
    front_end = FrontEnd(header["pixels"], tuple(filter_banks), whitening)
    labels = tuple(map(str, header["labels"]))
    return StoredModel(front_end, archive["rates"], archive["prior"], labels, header["training"])


def _validate_model(model: StoredModel) -> None:
    front_end = model.front_end
    if not MIN_WORKING_AREA <= front_end.working_area <= MAX_WORKING_AREA:
        raise ValueError(f"pixels is {front_end.working_area}, which is out of range")
    filter_count = 0
    for filter_bank in front_end.filter_banks:
        _validate_affine_map(filter_bank, PATCH_VALUE_COUNT)
        filter_count += filter_bank.weights.shape[1]
    channel_count = 2 * (COLOR_COUNT + filter_count)
    _validate_affine_map(front_end.whitening, channel_count)
    if front_end.whitening.weights.shape[1] != channel_count or model.rates.shape != (2, channel_count):
        raise ValueError(f"whitening_weights and rates must have {channel_count} channels")
    if model.prior.ndim != 2:
        raise ValueError("prior must have 2 axes")
    for probabilities in (model.rates, model.prior):
        if not 0 < probabilities.min() <= probabilities.max() < 1:
            raise ValueError("rates and prior must be between 0 and 1")


def _validate_affine_map(affine_map: AffineMap, input_count: int) -> None:
    if affine_map.mean.shape != (input_count,) or affine_map.weights.shape[:-1] != (input_count,):
        raise ValueError(f"the affine map must have {input_count} inputs")
    if not all(np.isfinite(values).all() for values in affine_map):
        raise ValueError("the affine map must be finite")
