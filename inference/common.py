"""The studies' data sets, output directories and common options."""

import argparse
import os
from pathlib import Path

import pandas as pd

import egs_ppl as egs

PROJECT = Path(__file__).resolve().parent.parent

DATA_SETS = {
    "gokce2014": "gokce2014",
    "wolfe2010_feature": "wolfe2010",
    "wolfe2010_conjunction": "wolfe2010",
    "wolfe2010_serial": "wolfe2010",
    "chetverikov2016": "chetverikov2016",
    "buetti2016_4": "buetti2016",
    "buetti2016_1a": "buetti2016",
    "psychopy_conjunction": "psychopy_conjunction",
    "opensesame_singleton": "opensesame_singleton",
    "zhang2019": "zhang2019",
    "allenmark2018": "allenmark2018",
    "contrast_signal": "contrast_signal",
}
"""The directory that each design file reads."""


def get_data_directory() -> Path:
    return Path(os.environ.get("EGS_DATA", PROJECT.parent / "shared" / "data"))


def load_data_set(design: str) -> pd.DataFrame:
    """Read public data through a design file in `examples/`, which gives their source."""
    directory = DATA_SETS[design]
    if not (path := get_data_directory() / directory).is_dir():
        raise SystemExit(f"{path} does not exist. Set EGS_DATA to the directory that holds {directory}.")
    return egs.read_trials(path, PROJECT / "examples" / f"{design}.toml")


def select_participants(trials: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """Return the trials of the first `count` participants, or of all."""
    return trials[trials["participant"].isin(trials["participant"].unique()[:count])]


def load_gokce2014() -> pd.DataFrame:
    """Priming of pop-out in 14 participants: Gökce and colleagues (2014), doi 10.3389/fpsyg.2014.00688."""
    return load_data_set("gokce2014")


def build_study_parser(name: str, description: str | None, writes: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m inference.{name}", description=description)
    if writes:
        parser.add_argument("-o", "--output", type=Path, default=Path("results", name), help="a directory")
    parser.add_argument("--seed", type=int, default=0)
    return parser
