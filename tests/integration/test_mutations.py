"""Mutation tests: with one error from `tests/mutations.toml` in a copy of the package, its test must fail."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
PACKAGE = TESTS.parent / "egs_ppl"

# The import finds the copy in the working directory, before pytest puts the checkout on `sys.path`.
PYTEST_PROGRAM = "import egs_ppl, pytest; raise SystemExit(pytest.main())"


class Mutation(NamedTuple):
    path: str
    text: str
    replacement: str
    test_id: str


MUTATIONS = {
    f"{path}: {name}": Mutation(path, *entry)
    for path, entries in tomllib.loads((TESTS / "mutations.toml").read_text(encoding="utf-8")).items()
    for name, entry in entries.items()
}


def read_source(path):
    return (PACKAGE / path).read_text(encoding="utf-8")


def run_pytest(directory, test_ids, *options):
    paths = [f"{TESTS}/{test_id}" for test_id in test_ids]
    arguments = [sys.executable, "-c", PYTEST_PROGRAM, "-q", "-p", "no:cacheprovider", *options, *paths]
    return subprocess.run(arguments, cwd=directory, capture_output=True, text=True)


def test_each_mutated_text_occurs_once():
    counts = {name: read_source(mutation.path).count(mutation.text) for name, mutation in MUTATIONS.items()}
    assert {name: count for name, count in counts.items() if count != 1} == {}


def test_each_named_test_exists():
    result = run_pytest(PACKAGE.parent, sorted({x.test_id for x in MUTATIONS.values()}), "--collect-only")
    assert result.returncode == pytest.ExitCode.OK, result.stderr


@pytest.mark.parametrize("name", MUTATIONS)
def test_mutation_fails_its_named_test(name, tmp_path):
    path, text, replacement, test_id = MUTATIONS[name]
    package_copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name)
    (package_copy / path).write_text(read_source(path).replace(text, replacement), encoding="utf-8")
    result = run_pytest(tmp_path, [test_id], "--exitfirst")
    shutil.rmtree(package_copy)
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout + result.stderr
    # A mutation that only raises another exception would not show that the test checks the result.
    assert "AssertionError" in result.stdout, result.stdout
