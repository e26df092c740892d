"""Fixtures for all tests, and their JAX compilation cache."""

import os
import sys

import jax
import pytest

from egs_ppl.cli.main import run

_CACHE_VARIABLE = "JAX_COMPILATION_CACHE_DIR"
_MIN_CACHED_COMPILE_SECONDS = 0.1


def pytest_configure(config):
    """Share compilations between runs, workers and subprocesses, which inherit the variable."""
    os.environ.setdefault(_CACHE_VARIABLE, str(config.rootpath / ".pytest_cache" / "jax"))
    jax.config.update("jax_compilation_cache_dir", os.environ[_CACHE_VARIABLE])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", _MIN_CACHED_COMPILE_SECONDS)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def unoptimized():
    """Skip most compiler optimisations, which on small arrays take longer than they save."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """A function that runs `egs <arguments>` in `tmp_path`, and returns the exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run_arguments(arguments):
        monkeypatch.setattr(sys, "argv", ["egs", *arguments.split()])
        with pytest.raises(SystemExit) as exit_info:
            run()
        return exit_info.value.code, *capsys.readouterr()

    return run_arguments
