"""Files that a release wrote must open, and mean the same, in every later one. All hold simulated data."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import egs_ppl as egs

FIXTURES = Path(__file__).parents[1] / "fixtures"
PARTICIPANTS = ["sim Zoë", "sim 赤"]
LONG_LEVELS = ["b\te\u0301", "赤" * 100]
HAS_H5PY = find_spec("h5py") is not None


def assert_has_recorded_values(fit, levels):
    """Version 0.4.0 gave these values when it fitted `mu0 ~ cue`, with `levels` as the last two levels."""
    means = [float(fit.posterior[f"mu0(cue[{level}])"].mean()) for level in levels]
    assert means == pytest.approx([-0.5549473080318535, -38.721073366744136])
    assert fit.posterior["participant"].to_numpy().tolist() == PARTICIPANTS
    assert fit.trials["cue"].unique().tolist() == ["a", *levels]
    assert float(fit.log_likelihood()["rt"].sum("trial").mean()) == pytest.approx(-721.993, abs=0.005)


def test_load_format_1_keeps_draws_and_likelihood(tmp_path):
    fit = egs.load(FIXTURES / "fit-v1.nc")
    assert fit.summary().loc["mu0(target_color[red])", "mean"] == pytest.approx(-0.3311466749)
    densities = fit.log_likelihood()["rt"]
    assert densities[0, 0, :4].to_numpy() == pytest.approx([-6.7555, -6.6213, -8.3587, -6.1383], abs=2e-4)
    assert float(densities.sum("trial").mean()) == pytest.approx(-741.859, abs=0.005)
    fit.save(tmp_path / "again.nc")
    assert egs.load(tmp_path / "again.nc").posterior.identical(fit.posterior)


def test_load_format_2_keeps_its_rival():
    fit = egs.load(FIXTURES / "fit-v2.nc")
    assert (fit.observer.name, fit.approximate, len(fit.trials)) == ("leaky-regression", True, 120)
    assert float(fit.log_likelihood()["rt"].sum("trial").mean()) == pytest.approx(-742.862, abs=0.005)


def test_load_format_2_keeps_unusual_names_and_unused_columns():
    fit = egs.load(FIXTURES / "fit-v2-unusual-names.nc")
    assert_has_recorded_values(fit, ["b\tc", "e\u0301"])
    assert fit.trials["email"].tolist() == ["simulated@example.org"] * 120


@pytest.mark.skipif(not HAS_H5PY, reason="netCDF4 cannot read these files")
@pytest.mark.parametrize(("name", "levels"), [("long-name", LONG_LEVELS), ("float16", ["b\tc", "e\u0301"])])
def test_load_format_2_nonstandard_file_converts_without_loss(tmp_path, name, levels):
    fit = egs.load(FIXTURES / f"fit-v2-{name}.nc")
    fit.keep_columns(fit.trials.columns).save(tmp_path / "converted.nc")
    converted = egs.load(tmp_path / "converted.nc")
    assert_has_recorded_values(converted, levels)
    pd.testing.assert_frame_equal(converted.trials, fit.trials)


@pytest.mark.skipif(HAS_H5PY, reason="h5netcdf reads these files")
@pytest.mark.parametrize(
    ("name", "cause"), [("long-name", "more than 255 bytes"), ("float16", "float16 column")]
)
def test_load_with_netcdf4_unreadable_file_explains_the_conversion(name, cause):
    with pytest.raises(egs.InputError, match=f"{cause}.*Convert it once under Python 3.14"):
        egs.load(FIXTURES / f"fit-v2-{name}.nc")


@pytest.mark.parametrize("library", ["h5netcdf", "netcdf4"])
def test_load_format_3_from_either_library(library):
    fit = egs.load(FIXTURES / f"fit-v3-{library}.nc")
    assert_has_recorded_values(fit, LONG_LEVELS)
    assert (fit.trials["weight"].dtype, fit.trials["weight"].sum()) == ("float16", 180)
    assert list(fit.posterior)[:3] == ["lapse", "mu0", f"mu0(cue[{LONG_LEVELS[0]}])"]


def test_load_format_3_competitive_guided_search_keeps_its_abrupt_onset():
    """The draws were set by hand. Trials 0 and 40 have RTs just above the onset."""
    fit = egs.load(FIXTURES / "fit-v3-competitive.nc")
    assert (fit.observer.name, fit.priors["onset_scale"]) == ("competitive-guided-search", 0)
    densities = fit.log_likelihood()["rt"]
    assert densities[0, 0, [0, 3, 40]].to_numpy() == pytest.approx([-6.8352, -5.9371, -6.1143], abs=2e-4)
    assert float(densities.sum("trial").mean()) == pytest.approx(-548.855, abs=0.005)


def test_load_format_4_keeps_its_onset_scale():
    """It has the trials and draws of fit-v3-competitive.nc."""
    fit = egs.load(FIXTURES / "fit-v4.nc")
    assert (fit.observer.name, fit.priors["onset_scale"]) == ("competitive-guided-search", 10)
    densities = fit.log_likelihood()["rt"]
    assert densities[0, 0, [0, 3, 40]].to_numpy() == pytest.approx([-6.7146, -5.9371, -6.1853], abs=2e-4)
    assert float(densities.sum("trial").mean()) == pytest.approx(-548.878, abs=0.005)


def test_read_trials_design_format_1_reads_its_log():
    trials = egs.read_trials(FIXTURES / "simulated-log.csv", FIXTURES / "design-v1.toml")
    assert trials[["set_size", "target_color", "distractor_color", "rt", "correct"]].to_numpy().tolist() == [
        [4, "red", "green", 612, True],
        [8, "green", "red", 705, False],
        [4, "green", "red", 540, True],
    ]
