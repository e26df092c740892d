"""Prevent a command from overwriting its inputs, or any file that it did not write from the same inputs."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from egs_ppl.utils.errors import InputError
from egs_ppl.utils.files import validate_writable, write_atomically
from egs_ppl.utils.provenance import MANIFEST_NAME, Manifest, Provenance, ProvenanceStore


@dataclass(frozen=True)
class Output:
    """A file that a command is going to write."""

    path: Path
    provenance: Provenance
    store: ProvenanceStore
    force: bool

    @contextmanager
    def write(self) -> Iterator[Path]:
        """Yield a temporary path, which gets its provenance and is renamed to `path` if the block finishes.

        If another process has written `path` in the meantime, both files are kept.
        """
        with write_atomically(self.path) as temporary_path:
            yield temporary_path
            conflict = self.find_conflict()
            destination = self.path if conflict is None else _find_free_path(self.path)
            self.store.write(temporary_path, destination.resolve(), self.provenance)
            if conflict is not None:
                temporary_path.move(destination)
                raise InputError(f"{self.path}: {conflict}, so the result was saved as {destination}.")

    def find_conflict(self) -> str | None:
        """Return the reason why the file at `path` must not be replaced, if there is one."""
        if self.force or not self.path.exists() or self.path.stat().st_size == 0:
            return None
        try:
            recorded = self.store.read(self.path.resolve())
        except OSError as error:
            return f"this file exists and cannot be read ({error.strerror})"
        if self.provenance in recorded:
            return None
        kind = self.provenance.kind
        if any(record.kind == kind for record in recorded):
            return f"this {kind} was written from other inputs"
        return f"this file exists, and is not an unedited {kind} from this command"


class OutputGuard:
    """Validates all outputs of one command, before any long work."""

    def __init__(self, input_paths: Iterable[Path] = (), force: bool = False) -> None:
        self.manifest = Manifest()
        self._force = force
        self._input_ids = {_get_file_id(path) for path in input_paths if path.exists()}
        self._files: set[Path] = set()
        self._directories: set[Path] = set()

    def add_file(self, path: Path, provenance: Provenance, store: ProvenanceStore | None = None) -> Output:
        """Validate an output file. Without a `store`, its provenance goes in its directory's manifest."""
        target = validate_writable(path)
        if self._is_input(target):
            raise InputError(f"{path}: this would overwrite an input; choose another name.")
        if target in self._files or target in self._directories or self._files.intersection(target.parents):
            raise InputError(f"{path}: this would overwrite another output; choose another name.")
        if store is None:
            _validate_manifest(target.parent)
        output = Output(path, provenance, store or self.manifest, self._force)
        if conflict := output.find_conflict():
            raise InputError(f"{path}: {conflict}. Choose another name, or give --force to overwrite it.")
        self._files.add(target)
        self._directories.update(target.parents)
        return output

    def add_directory(self, directory: Path, data_paths: Iterable[Path]) -> None:
        """Validate a directory that will be filled. Tables written among the data would be read as trials."""
        parents = validate_writable(directory / MANIFEST_NAME).parents
        if any(parents[0] in (path.resolve(), path.resolve().parent) for path in data_paths):
            raise InputError(f"{directory}: this directory holds the data; choose another for the results.")
        if self._files.intersection(parents):
            raise InputError(f"{directory}: this would overwrite another output; choose another name.")
        self._directories.update(parents)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and _get_file_id(path) in self._input_ids


def _get_file_id(path: Path) -> tuple[int, int | Path]:
    """The inode identifies a file through links and in any letter case. Some network drives report none."""
    status = path.stat()
    return status.st_dev, status.st_ino or path.resolve()


def _validate_manifest(directory: Path) -> None:
    path = directory / MANIFEST_NAME
    if path.exists() and not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
        raise InputError(f"{path}: this list of the directory's outputs must be readable and writable.")


def _find_free_path(path: Path) -> Path:
    candidates = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))
