"""Write output files atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from egs_ppl.utils.errors import InputError

_TEMPORARY_PREFIX = ".egs-"


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` only if the block finishes."""
    target = _resolve_target(path)
    with _convert_os_errors(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, because only a rename within one file system is atomic.
        with TemporaryDirectory(dir=target.parent, prefix=_TEMPORARY_PREFIX) as directory:
            temporary_path = Path(directory, Path(path).name)
            yield temporary_path
            # Without fsync, a power failure can commit the rename before the data.
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target)


def validate_writable(path: str | Path) -> Path:
    """Create and delete a file named like `path` on its file system, and return the resolved path."""
    target = _resolve_target(path)
    ancestor = _find_existing_ancestor(target)
    with _convert_os_errors(path), TemporaryDirectory(dir=ancestor, prefix=_TEMPORARY_PREFIX) as directory:
        probe = directory / target.relative_to(ancestor)
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
    return target


def _resolve_target(path: str | Path) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: this is a directory or a device; give the name of a file to write.")
    ancestor = _find_existing_ancestor(target)
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise InputError(f"{path}: cannot be written, because {ancestor} is not a writable directory.")
    return target


def _find_existing_ancestor(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.exists())


@contextmanager
def _convert_os_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        # A nested write would name its temporary path instead of `path`.
        cause = error.__cause__ if isinstance(error, InputError) else error
        if not isinstance(cause, OSError):
            raise
        raise InputError(f"{path}: cannot be written ({cause.strerror or cause}).") from cause
