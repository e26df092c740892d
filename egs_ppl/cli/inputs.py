"""Identify a command's inputs, so that its outputs replace none of them and record their digest."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.reading.auxiliary_tables import list_auxiliary_paths
from egs_ppl.experiments.reading.design import load_design
from egs_ppl.experiments.reading.sources import find_files
from egs_ppl.experiments.sequence import list_order_notes
from egs_ppl.experiments.table import list_standard_columns
from egs_ppl.fitting import storage
from egs_ppl.fitting.result import FitResult
from egs_ppl.models.observer import Observer
from egs_ppl.simulation.participants import list_parameter_names
from egs_ppl.simulation.simulate import is_paradigm_name
from egs_ppl.utils.errors import InputError, get_option
from egs_ppl.utils.provenance import Provenance, digest_values


def list_input_paths(data: Sequence[Path], design: Path | None) -> list[Path]:
    """Return the data files, the design file and the tables that it refers to."""
    paths = list(find_files(data, _read_file_pattern(design))) if data else []
    if design:
        design = design.expanduser()
        paths.append(design)
        paths += list_auxiliary_paths(design, load_design(design), data)
    return paths


def validate_table_path(path: Path, data: Sequence[Path], design: Path | None) -> None:
    """Refuse to write a CSV file where the next command would read it as one of the data files."""
    pattern = _read_file_pattern(design) or "*.csv"
    target = path.resolve()
    for directory in (entry for entry in data if entry.is_dir()):
        root = directory.resolve()
        if target.is_relative_to(root) and target.relative_to(root).full_match(pattern):
            raise InputError(
                f"{path}: this would be read as a data file of {directory}; write it to another directory."
            )


def list_source_paths(source: str) -> list[Path]:
    """Return the path in a PARADIGM_OR_TABLE argument, or none if it is a name."""
    return [] if is_paradigm_name(source) else [Path(source)]


def read_source(source: str, design: Path | None) -> tuple[str | pd.DataFrame, str]:
    """Return the paradigm's name or the trial table, and its digest."""
    if is_paradigm_name(source):
        if design is not None:
            raise InputError("A design file applies to a table, not to a paradigm.")
        return source, digest_values(source)
    trials = read_trials(source, design, require_rt=False)
    return trials, digest_trials(trials)


def digest_trials(trials: pd.DataFrame) -> str:
    """Only the standard columns count, so a saved fit has the digest of its data."""
    names = list_standard_columns(trials)
    row_hashes = pd.util.hash_pandas_object(trials[names], index=False)
    return digest_values(names, hashlib.sha256(row_hashes.to_numpy()).hexdigest())


def digest_prediction_inputs(fit: FitResult, new_trials: pd.DataFrame | None) -> str:
    """The draws do not count, so refitting the same model to the same trials gives the same digest."""
    priors = {name: str(prior) for name, prior in fit.priors.items()}
    new_digest = None if new_trials is None else digest_trials(new_trials)
    return digest_values(
        digest_trials(fit.trials), fit.observer.description, dict(fit.options), priors, new_digest
    )


def validate_simulation_parameters(names: Iterable[str], observer: Observer) -> None:
    """Reject any name that is not a parameter, so that `--set seed=1` does not become an argument."""
    for name in names:
        # Which names with a dimension or a level exist depends on the displays.
        if "(" not in name:
            get_option(list_parameter_names(observer), name, "parameter")


def print_order_notes(trials: pd.DataFrame) -> None:
    for note in list_order_notes(trials):
        print(note, file=sys.stderr)


class StoredTrials:
    """The provenance of a saved fit is the trial table in it, so nothing more is recorded."""

    KIND = "fit"

    def read(self, path: Path) -> set[Provenance]:
        try:
            trials = storage.read(path).trials
        except InputError:
            return set()
        return {Provenance(self.KIND, digest_trials(trials))}

    def write(self, temporary_path: Path, path: Path, provenance: Provenance) -> None:
        pass


def _read_file_pattern(design: Path | None) -> str | None:
    return load_design(design).files.pattern if design else None
