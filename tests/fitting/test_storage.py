"""A saved fit holds what it needs and no more, under any names, and a damaged one gets one message."""

import datetime
import os
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import egs_ppl as egs
from egs_ppl.analysis.comparison import run as compare
from egs_ppl.experiments.table import get_location_coordinates, list_dimensions
from egs_ppl.fitting import storage
from egs_ppl.fitting.config import FitConfig

FIXTURES = Path(__file__).parents[1] / "fixtures"
EFFECT = "mu0(target_color[red])"
PERSONAL_DATA = {"email": "someone@example.org", "age": 31, "prolific_id": "5f3a9c"}


@pytest.fixture(scope="module")
def fit():
    """With few variables, since the time to save grows with their number."""
    stored = egs.load(FIXTURES / "fit-v1.nc")
    posterior = stored.posterior[["mu0", "mu0_participant", "mu0_spread", EFFECT, "mu1"]]
    return replace(stored, posterior=posterior, sample_stats=stored.sample_stats[["diverging"]])


@pytest.fixture
def stub_sampler(fit, monkeypatch):
    """Returns the stored draws with the trials and formulas that it is given."""
    calls = []

    def return_stored_fit(config, trials, *_):
        calls.append(trials)
        options = {**fit.options, "formulas": list(config.options["formulas"])}
        return replace(fit, trials=trials, options=options)

    monkeypatch.setattr(FitConfig, "fit", return_stored_fit)
    return calls


def reload(fit, directory, keep_columns=()):
    fit.keep_columns(keep_columns).save(directory / "fit.nc")
    return egs.load(directory / "fit.nc")


def get_extra_columns(trials, fit):
    return [name for name in trials if name not in fit.trials]


def test_save_omits_unused_columns_and_paths(run_command, fit, stub_sampler, tmp_path):
    egs.write_trials(fit.trials.assign(**PERSONAL_DATA), "private-directory/log.csv")
    run_command(f"fit {tmp_path}/private-directory --formula mu0~target_color")
    content = Path("fit.nc").read_bytes()
    assert [x for x in ("email", "example.org", "5f3a9c", "private-directory") if x.encode() in content] == []
    pd.testing.assert_frame_equal(
        egs.load("fit.nc").trials, egs.read_trials("private-directory")[fit.trials.columns]
    )


def test_fit_command_keeps_named_columns(run_command, fit, stub_sampler):
    egs.write_trials(fit.trials.assign(**PERSONAL_DATA, onset=1.5, **{"x,y": 2}), "log.csv")
    code, _, error = run_command("fit log.csv --keep-columns age,onst")
    assert (code, stub_sampler) == (2, [])
    assert "there is no column 'onst'" in error
    run_command("fit log.csv --formula mu0~target_color --keep-columns Age,onset --keep-columns x,y")
    assert get_extra_columns(egs.load("fit.nc").trials, fit) == ["age", "onset", "x,y"]


@pytest.mark.filterwarnings("ignore::egs_ppl.utils.errors.ConvergenceWarning")
def test_save_twice_keeps_formula_design_and_kept_columns(fit, stub_sampler, tmp_path):
    trials = fit.trials.assign(**PERSONAL_DATA, Cue=fit.trials.index % 2, condition="a", onset=1.5)
    trials.attrs["named_columns"] = ["condition"]
    fitted = egs.fit(trials, formulas="mu0 ~ cue", keep_columns="onset", progress=False)
    assert "email" in fitted.trials
    loaded = reload(fitted, tmp_path, keep_columns=["age"])
    expected = ["age", "Cue", "condition", "onset"]
    assert get_extra_columns(loaded.trials, fit) == expected
    assert get_extra_columns(reload(loaded, tmp_path).trials, fit) == expected
    refitted = egs.fit(loaded.trials, progress=False)
    assert get_extra_columns(reload(refitted, tmp_path).trials, fit) == ["age", "condition", "onset"]


def test_save_kept_predictions_do_not_become_features(fit, tmp_path):
    names = ["target_rate_color_red", "distractor_rate_color_red"]
    predictions = {f"{name}{suffix}": 0.5 for name in names for suffix in ("", "_lower", "_upper")}
    loaded = reload(replace(fit, trials=fit.trials.assign(**predictions)), tmp_path, names)
    assert list_dimensions(loaded.trials) == ["color"]


def test_save_nested_column_succeeds(run_command, fit, stub_sampler):
    lists = [[1, 2], []] * 60
    records = [{"x": 1.5}, None] * 60
    fit.trials.assign(keys=lists, mouse=records).to_parquet("log.parquet")
    assert run_command("fit log.parquet --formula mu0~target_color")[0] == 3
    assert get_extra_columns(egs.load("fit.nc").trials, fit) == []
    assert run_command("fit log.parquet --formula mu0~target_color --keep-columns keys,mouse")[0] == 3
    assert get_extra_columns(egs.load("fit.nc").trials, fit) == ["keys", "mouse"]


def test_compare_store_omits_unused_columns_and_resumes(fit, stub_sampler, tmp_path, monkeypatch):
    monkeypatch.setattr(compare, "leave_one_out", lambda *_: None)
    trials = fit.trials.assign(**PERSONAL_DATA, cue=fit.trials.index % 2, keys=[[1]] * 120)
    options = {"formulas": "mu1 ~ cue", "keep_columns": "age", "store": tmp_path, "progress": False}
    for table in (trials, trials.assign(email="other@example.org")):
        comparison = egs.compare(table, "decaying,one-back", **options)
        assert comparison.fits["one-back"].trials["email"].equals(table["email"])
    assert len(stub_sampler) == 2
    stored = [get_extra_columns(egs.load(path).trials, fit) for path in tmp_path.iterdir()]
    assert sorted(stored) == [["age"], ["age", "cue"]]


def test_compare_unwritable_store_raises_before_sampling(fit, stub_sampler, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(egs.InputError, match="cannot be written"):
        egs.compare(fit.trials, "decaying,one-back", store=tmp_path / "file", progress=False)
    assert not stub_sampler


def test_compare_refits_each_saved_fit_on_its_own_columns(fit, stub_sampler, monkeypatch):
    monkeypatch.setattr(compare, "leave_one_out", lambda *_: None)
    monkeypatch.setattr(compare, "score_held_out_trials", lambda *_: pd.Series([0.0]))
    options = {**fit.options, "formulas": ["mu0 ~ cue"]}
    fits = {"plain": fit}
    for count in (2, 3):
        fits[f"cue{count}"] = replace(
            fit, trials=fit.trials.assign(cue=fit.trials.index % count), options=options
        )
    egs.compare(fits, predict="later", progress=False)
    assert {table["cue"].nunique() if "cue" in table else 0 for table in stub_sampler} == {0, 2, 3}
    comparison = egs.compare(fits, "one-back", formulas="mu0 ~ cue", progress=False)
    assert comparison.fits["one-back"].trials["cue"].nunique() == 2


def test_validate_storable_unstorable_levels_raise_before_sampling(fit, stub_sampler):
    with pytest.raises(egs.InputError, match=r"mu0 ~ cue.*cannot hold"):
        egs.fit(fit.trials.assign(cue=[(0, 1), (1, 0)] * 60), formulas="mu0 ~ cue")
    assert not stub_sampler


def test_save_keeps_column_types_and_values(fit, tmp_path):
    columns = {
        "float16": np.array([0.1, np.nan, 2], np.float16),
        "uint64": np.array([0, 2**64 - 1, 2**64 - 2], np.uint64),
        "nullable": pd.array([2**60 + 1, None, 3], "Int64"),
        "boolean": pd.array([True, None, False], "boolean"),
        "arrow": pd.array([1.5, None, 3], "double[pyarrow]"),
        "tab\t/e\u0301" + "x" * 300: ["\0", None, "赤" * 30_000],
        "ordered": pd.Categorical(["low", None, "high"], ["low", "middle", "high"], ordered=True),
        "unordered": pd.Categorical([2, 1, 2], [2, 1]),
        "time": pd.to_datetime(["2020-01-01 10:00:00.5", None, "2021-06-01 00:00:00.0"], utc=True),
        "duration": pd.to_timedelta([1.5, None, 2], "s"),
        "mixed": [1, True, "1"],
        "nested": [[1, [2]], {"x": [None]}, None],
        "empty": [None] * 3,
    }
    extra = pd.DataFrame(columns).iloc[[0, 1, 2] * 40].reset_index(drop=True)
    loaded = reload(replace(fit, trials=fit.trials.assign(**extra)), tmp_path, keep_columns=columns)
    pd.testing.assert_frame_equal(loaded.trials[list(columns)], extra, check_exact=True)
    assert list(map(type, loaded.trials["mixed"][:3])) == [int, bool, str]


def test_save_converts_other_types_to_lists_or_text(fit, tmp_path):
    cases = {
        "arrays": (pd.Series([np.array([1.5, 2]), np.array([])]), [[1.5, 2], []]),
        "lists": (pd.Series([[1], []], dtype=pd.ArrowDtype(pa.list_(pa.int64()))), [[1], []]),
        "objects": (pd.Series([{(1, 2): 3}, Decimal("0.10")]), ["{(1, 2): 3}", "0.10"]),
        "dates": (pd.Series([datetime.date(2020, 1, 2), b"x"]), ["2020-01-02", "b'x'"]),
        "intervals": (pd.cut(pd.Series([5, 15]), [0, 10, 20]), ["(0, 10]", "(10, 20]"]),
    }
    trials = fit.trials.assign(**{name: values for name, (values, _) in cases.items()})
    loaded = reload(replace(fit, trials=trials), tmp_path, keep_columns=cases).trials
    for name, (_, expected) in cases.items():
        assert loaded[name][:2].tolist() == expected, name


def test_save_keeps_location_coordinates(fit, tmp_path):
    trials = fit.trials.assign(target_location=["1", "left"] * 60, distractor_locations="1")
    trials.attrs["location_coordinates"] = {"1": [0.5, -1.0], "left": [-3.0, 0.0]}
    loaded = reload(replace(fit, trials=trials), tmp_path)
    assert get_location_coordinates(egs.read_trials(loaded.trials)) == {"1": [0.5, -1], "left": [-3, 0]}


def test_save_accepts_any_level_and_participant_name(fit, tmp_path):
    levels = ["a\tb", "a\nb", "\0", "e\u0301", "\xe9", "赤" * 100, "赤" * 101, "x" * 249, "a/b\\c", "\udce9"]
    effects = {f"mu0(c[{level}])": fit.posterior[EFFECT] + index for index, level in enumerate(levels)}
    for participants in (["e\u0301", "\xe9"], ["a\0b", "c\td" * 100]):
        posterior = fit.posterior.assign(effects).assign_coords(participant=participants)
        loaded = reload(replace(fit, posterior=posterior), tmp_path)
        xr.testing.assert_identical(loaded.posterior, posterior)
        assert list(loaded.posterior) == list(posterior)
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        np.testing.assert_array_equal(tree["posterior"][EFFECT], fit.posterior[EFFECT])


def test_save_accepts_any_path(fit, tmp_path):
    name = "Zoë 赤 #1 e\u0301 a\\b " + os.fsdecode(b"\xe9")
    fit.save(tmp_path / name / f"{name}.nc")
    assert egs.load(tmp_path / name / f"{name}.nc").posterior.identical(fit.posterior)


def test_save_converts_settings_to_json(fit, tmp_path):
    settings = {**fit.settings, "moves": [{"chain": np.int64(1), "mass": np.float32(0.5)}], "ok": np.True_}
    expected = {**fit.settings, "moves": [{"chain": 1, "mass": 0.5}], "ok": True}
    assert reload(replace(fit, settings=settings), tmp_path).settings == expected


def test_load_damaged_or_foreign_file_raises_one_message(fit, tmp_path, capfd):
    fit.save(tmp_path / "fit.nc")
    content = (tmp_path / "fit.nc").read_bytes()
    earlier_content = (FIXTURES / "fit-v2.nc").read_bytes()
    offset = content.index(fit.posterior["mu1"].to_numpy().tobytes())
    damaged = {
        "empty": b"",
        "text": b"participant,rt\n",
        "signature": content[:8],
        "truncated": content[: len(content) // 2],
        "metadata": earlier_content[:100] + bytes(2000) + earlier_content[2100:],
        "text value": content.replace(b"green", b"greem"),
        "draws": content[:offset] + bytes(8) + content[offset + 8 :],
    }
    for name, values in damaged.items():
        (tmp_path / f"{name}.nc").write_bytes(values)
    xr.Dataset({"x": ("i", [1])}).to_netcdf(tmp_path / "foreign.nc")
    xr.Dataset({"x": ("i", [1])}).to_netcdf(tmp_path / "netcdf3.nc", engine="scipy")
    xr.Dataset(attrs={"format": storage.FORMAT, "format_version": "x"}).to_netcdf(tmp_path / "version.nc")
    contents = storage.read(tmp_path / "fit.nc")
    storage.write(tmp_path / "specification.nc", contents._replace(specification={"priors": []}))
    for name in (*damaged, "foreign", "netcdf3", "version", "specification"):
        with pytest.raises(
            egs.InputError, match=f"{name}.nc: this is not a fit saved by egs-ppl, or it is dam"
        ):
            egs.load(tmp_path / f"{name}.nc")
    assert capfd.readouterr() == ("", "")
