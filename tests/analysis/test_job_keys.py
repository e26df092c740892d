"""A stored result's key changes with every input of the result, and with nothing else."""

from dataclasses import dataclass, replace

import jax
import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis.comparison.run import FitJob, FoldJob
from egs_ppl.analysis.job_keys import compute_job_keys
from egs_ppl.core.prior_spec import PriorSpec
from egs_ppl.equations.learning.decaying import Decaying
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.learners import LEARNERS
from egs_ppl.models.rivals import RIVALS
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils import software

CONFIG = FitConfig(egs.Observer(), {"formulas": ["mu0 ~ cue"]}, {"mu0": PriorSpec("Normal", (400.0, 100.0))})


def build_table(cue=(0, 1), **attrs):
    table = pd.DataFrame({"rt": [500.0, np.nan], "cue": cue})
    table.attrs = {"rt_range": (200.0, 4000.0)} | attrs
    return table


def compute_key(config=CONFIG, table=None):
    return compute_job_keys([FitJob(config, build_table() if table is None else table)])[0]


def assert_distinct(keys):
    assert None not in keys
    assert len(set(keys)) == len(keys)


def test_keys_differ_for_any_difference_in_the_table():
    cues = [
        [0, 1],
        [1, 0],
        [0.0, 1.0],
        [False, True],
        ["0", "1"],
        ["1", "0"],
        ["0", None],
        ["0", "nan"],
        pd.Series([0, 1], dtype=object),
        pd.Series([0, "1"], dtype=object),
        pd.Series([0, True], dtype=object),
        pd.Series([0, 1], dtype="Int64"),
        pd.Series([[0], [1]]),
        pd.to_datetime(["2020-01-01", "2020-01-02"]),
        pd.Categorical(["0", "1"]),
        pd.Categorical(["0", "1"], ordered=True),
        pd.Categorical(["0", "1"], ["1", "0"], ordered=True),
    ]
    tables = [
        *map(build_table, cues),
        build_table().rename(columns={"cue": "block"}),
        build_table().set_axis([1, 0]),
        build_table(rt_range=(200.0, 900.0)),
        build_table(rt_unit="ms"),
    ]
    assert_distinct(compute_job_keys([FitJob(CONFIG, table) for table in tables]))


def test_keys_differ_for_any_difference_in_a_field():
    changes = [
        {},
        {"seed": 1},
        {"draws": 100},
        {"model": "no-history"},
        {"model": egs.Observer("exact")},
        {"model": egs.Observer("exact", components=8)},
        {"options": {"formulas": ["mu0 ~ C(cue)"]}},
        {"priors": {"mu0": PriorSpec("Normal", (400.0, np.nextafter(100, 101)))}},
    ]
    jobs = [FitJob(replace(CONFIG, **change), build_table()) for change in changes]
    jobs += [FoldJob(CONFIG, build_table(), "blocks", fold, False) for fold in (0, 1)]
    assert_distinct(compute_job_keys(jobs))


def test_keys_differ_for_arrays_with_the_same_abbreviated_repr():
    first = np.zeros(5000)
    second = np.where(np.arange(5000) == 2500, 1.0, 0.0)
    assert repr(first) == repr(second)
    assert_distinct([compute_key(table=build_table(weights=weights)) for weights in (first, second)])


def test_keys_are_equal_for_equal_jobs():
    first = FitConfig(RIVALS["no-history"], {"history": ("practice",), "errors": None}, seed=np.int64(3))
    second = FitConfig(RIVALS["no-history"], {"errors": None, "history": ["practice"]}, seed=3)
    negative_nan = build_table().assign(rt=[500.0, -np.nan])
    assert compute_key(first) == compute_key(second, negative_nan) is not None


@pytest.mark.parametrize(
    "name", ["egs-ppl", "egs-ppl source", "jax", "jaxlib", "numpyro", "numpy", "formulae"]
)
def test_keys_differ_for_other_software(name, monkeypatch):
    key = compute_key()
    assert name in software.get_software_versions()
    monkeypatch.setitem(software._IMPORTED_VERSIONS, name, "other")
    assert compute_key() != key


def test_keys_differ_for_another_random_number_generator():
    key = compute_key()
    with jax.default_prng_impl("rbg"):
        assert compute_key() != key


def test_source_hash_depends_on_module_text_and_paths(tmp_path):
    module = tmp_path / "model" / "rank.py"
    module.parent.mkdir()
    module.write_bytes(b"x = 1\n")
    original = software.compute_source_hash(tmp_path)
    module.write_bytes(b"x = 1\r\n")
    (tmp_path / ".#rank.py").write_text("an editor's lock file")
    assert software.compute_source_hash(tmp_path) == original
    module.write_bytes(b"x = 2\n")
    edited = software.compute_source_hash(tmp_path)
    module.rename(tmp_path / "rank.py")
    assert_distinct([original, edited, software.compute_source_hash(tmp_path)])


def test_keys_differ_for_learners_registered_under_one_name(monkeypatch):
    keys = []
    for learner in (Decaying(), Exact(), Exact(independent=True)):
        monkeypatch.setitem(LEARNERS, "mine", learner)
        keys.append(compute_key(FitConfig(egs.Observer("mine"))))
    assert_distinct(keys)


@pytest.mark.parametrize("name", ["mine", "decaying"])
def test_key_is_none_for_a_user_subclass_of_a_learner(name, monkeypatch):
    class Subclass(Decaying):
        pass

    monkeypatch.setitem(LEARNERS, name, Subclass())
    assert compute_key(FitConfig(egs.Observer(name))) is None


def test_key_is_none_for_other_user_code():
    @dataclass(frozen=True)
    class Subclass(egs.Observer):
        pass

    assert compute_key(FitConfig(Subclass())) is None
    assert compute_key(FitConfig(UserModel(lambda trials, rt: None))) is None
    assert compute_key(table=build_table(note=object())) is None
