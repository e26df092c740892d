"""Open the stored fixtures and each demo's fit with the installed package.

Usage: python open_stored_files.py FIXTURE_DIRECTORY DEMO_DIRECTORY...
"""

import sys
from pathlib import Path

import egs_ppl as egs
from egs_ppl import images

H5NETCDF_ONLY = ("fit-v2-float16.nc", "fit-v2-long-name.nc")
"""netCDF4 cannot read these, so under Python 3.15 the error message must explain the conversion."""


def open_fit(path: Path) -> None:
    try:
        fit = egs.load(path)
    except egs.InputError as error:
        needs_conversion = path.name in H5NETCDF_ONLY and sys.version_info >= (3, 15)
        if needs_conversion and "Convert it once" in str(error):
            return
        raise
    assert fit.summary()["mean"].notna().all(), f"{path} has a posterior mean that is NaN"
    print(f"Python {sys.version.split()[0]} opened {path}: {len(fit.trials):,} trials")


def open_stored_files(fixture_directory: Path, *demo_directories: Path) -> None:
    assert Path(egs.__file__).is_relative_to(sys.prefix), f"egs_ppl was imported from {egs.__file__}"
    assert len(demo_directories) > 1, "there is no fit from another Python version"
    for path in sorted(fixture_directory.glob("fit-*.nc")):
        open_fit(path)
    for directory in demo_directories:
        open_fit(directory / "fit.nc")
    trials = egs.read_trials(fixture_directory / "simulated-log.csv", fixture_directory / "design-v1.toml")
    assert len(trials) == 3
    images.load(fixture_directory / "image-model-v1.npz")


if __name__ == "__main__":
    open_stored_files(*map(Path, sys.argv[1:]))
