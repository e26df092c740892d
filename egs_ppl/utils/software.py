"""Identify the code that computes a result: the package's source, and the numerical libraries' versions."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_NUMERICAL_LIBRARIES = (
    "arviz-base",
    "arviz-stats",
    "formulae",
    "jax",
    "jaxlib",
    "numpy",
    "numpyro",
    "pandas",
    "scipy",
    "xarray",
)


def compute_source_hash(directory: Path = _PACKAGE_DIRECTORY) -> str:
    """Hash the paths and text of the modules under `directory`, whatever their line endings."""
    sources = {}
    for path in directory.rglob("*.py"):
        module_path = path.relative_to(directory).with_suffix("")
        # Editors' lock files and checkpoints also end in .py, but cannot be imported.
        if all(part.isidentifier() for part in module_path.parts):
            sources[module_path.as_posix()] = path.read_text(encoding="utf-8")
    return hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()[:16]


# Read on import: a process keeps running the code that it imported, whatever is edited or installed later.
_IMPORTED_VERSIONS = {
    "egs-ppl": version("egs-ppl"),
    "egs-ppl source": compute_source_hash(),
    **{name: version(name) for name in _NUMERICAL_LIBRARIES},
}


def get_software_versions() -> dict[str, str]:
    """Return the version of each component that decides a result. That of the source is its hash."""
    return dict(_IMPORTED_VERSIONS)


def has_source_changed() -> bool:
    """Whether the source was edited after import, so that this process may run old code, new code or both."""
    return compute_source_hash() != _IMPORTED_VERSIONS["egs-ppl source"]
