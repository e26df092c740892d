"""Every command reports bad input in one message, and the light commands do not import JAX."""

import subprocess
import sys

import pytest

HEADER = "set_size,target_color,distractor_color,rt\n"
VALID_TABLE = HEADER + "4,red,green,500\n"

IMPORT_SCRIPT = """
import sys
import egs_ppl as egs
from egs_ppl.cli.main import app

assert "egs_ppl.utils.software" in sys.modules, "the source is hashed on import"
app(["--help"], standalone_mode=False)
assert "pandas" not in sys.modules
assert len(egs.read_trials("trials.csv")) == 1
app(["check", "trials.csv"], standalone_mode=False)
assert "jax" not in sys.modules

import arviz_base  # Importing ArviZ first must leave NumPyro's primitives in place.
import jax

settings = dict(jax.config.values)
for name in egs.__all__:
    getattr(egs, name)
assert egs.saliency([[0.1]], [[0.2], [0.8]]).dtype == "float64"
assert jax.config.values == settings

import numpyro

numpyro.factor("name", 0.0)
"""


@pytest.mark.parametrize(
    ("contents", "arguments", "message"),
    [
        ("target_color,distractor_color,rt\nred,green,500\n", "fit t.csv", "set_size"),
        (HEADER + "4,red,green,500\n4,red,green,-20\n", "fit t.csv", "line 3"),
        (HEADER + "4,red,green,\n", "fit t.csv", "no usable trial"),
        (VALID_TABLE, "fit t.csv --learner psychic", "Unknown learner"),
        (VALID_TABLE, "fit t.csv --lerner exact", "No such option"),
        (VALID_TABLE, "fit t.csv --prior mu0", "NAME=VALUE"),
        (VALID_TABLE, "fit t.csv -o t.csv", "overwrite"),
        (VALID_TABLE, "fit . -o t.csv", "overwrite"),
        (VALID_TABLE, "fit t.csv -o t.csv/fit.nc", "cannot be written"),
        (VALID_TABLE, "fit t.csv --method guess", "Unknown method"),
        (VALID_TABLE, "compare t.csv --models decaying,oracle", "Unknown model 'oracle'"),
        (VALID_TABLE, "compare t.csv --models decaying", "two models or more"),
        (VALID_TABLE, "compare t.csv --models decaying,Decaying", "named twice"),
        (
            VALID_TABLE,
            "compare t.csv --models decaying,mine.py:f",
            "mine.py: there is no such",
        ),
        (VALID_TABLE, "compare t.csv --predict participants", "three or more"),
        (VALID_TABLE, "compare t.csv --prior slow_weigth=0.1", "None of these models has"),
        (VALID_TABLE, "compare t.csv --export .", "holds the data"),
        (VALID_TABLE, "compare t.csv fit.nc", "not both"),
        ("", "recover priming-of-popout --sizes 8by400", "participants x trials"),
        ("", "recover priming-of-popout --sizes 4000x4000", "more than the limit"),
        ("", "recover priming-of-popout --set mu2=3", "Unknown parameter"),
        ("", "fit missing.csv", "missing.csv"),
        ("", "simulate priming-of-popout --set phi=5 --set theta=8", "below phi"),
        ("", "simulate priming-of-popout --set lambda=1.2", "between 0 and 1"),
        ("", "simulate priming", "Unknown paradigm"),
    ],
)
def test_run_bad_input_exits_with_2_and_writes_nothing(run_command, tmp_path, contents, arguments, message):
    (tmp_path / "t.csv").write_text(contents)
    exit_code, output, error = run_command(arguments)
    assert (exit_code, output) == (2, "")
    assert message in error
    assert [path.read_text() for path in tmp_path.iterdir()] == [contents]


def test_imports_are_lazy_and_change_no_jax_setting(tmp_path):
    (tmp_path / "trials.csv").write_text(VALID_TABLE)
    process = subprocess.run(
        [sys.executable, "-c", IMPORT_SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert "Trials: 1." in process.stdout
