"""Time fits against a plain NumPyro model and bambi. Run it on idle cores, with the data in EGS_DATA.

Each ratio comes from one run. Our fits are timed over the whole command, in a new process with no compilation
cache. A peer reports its own time, which leaves out starting Python and reading the data.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import egs_ppl as egs
from benchmarks.gradients import build_search_trials, measure_gradient
from inference.common import PROJECT, get_data_directory, load_gokce2014
from inference.rank_accuracy import compare_with_brute_force

Row = tuple[str, str, str]
"""The work, what was measured, and the ratio."""

_POSTPROCESSING_SCRIPT = """
import json, sys, time, egs_ppl as egs
from egs_ppl.analysis.comparison.scoring import leave_one_out
fit, started = egs.load(sys.argv[1]), time.perf_counter()
leave_one_out(fit, includes_answers=False)
fit.report(sys.argv[2])
print(json.dumps({"after": time.perf_counter() - started, "sampling": fit.settings["seconds"]}))
"""


def select_yardstick_trials(participants: int, trials: int) -> pd.DataFrame:
    """The yardstick takes the last 896 trials of each file, then the first `trials` of each participant."""
    table = load_gokce2014().groupby(["participant", "session"]).tail(896).groupby("participant").head(trials)
    return table[table["participant"].astype(int) <= participants]


def run_python(*arguments: object, python: str = sys.executable) -> tuple[dict[str, Any], float]:
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    start_time = time.perf_counter()
    output = subprocess.check_output([python, *map(str, arguments)], env=environment)
    return json.loads(output), time.perf_counter() - start_time


@cache
def run_fit(directory: Path, participants: int, trials: int, seed: int) -> dict[str, Any]:
    table, saved = (directory / f"{participants}-{seed}{suffix}" for suffix in (".csv", ".nc"))
    egs.write_trials(select_yardstick_trials(participants, trials), table)
    fit, seconds = run_python("-m", "egs_ppl", "fit", table, "-o", saved, "--seed", seed, "--json")
    return fit | {"seconds": seconds, "ess": fit["min_ess"], "r_hat": fit["max_r_hat"]}


def compare_fits(
    peer: str, peer_result: dict[str, Any], options: argparse.Namespace, *size: int
) -> Iterator[Row]:
    def format_result(fit: dict[str, Any]) -> str:
        return f"ESS {fit['ess']:,.0f} in {fit['seconds']:.0f} s (R-hat {fit['r_hat']:.3f})"

    for seed in range(options.seeds):
        ours = run_fit(options.directory, *size, seed)
        ratio = ours["ess"] / ours["seconds"] / (peer_result["ess"] / peer_result["seconds"])
        yield (
            f"fit, {size[0]} x {size[1]:,} trials, seed {seed}",
            f"{format_result(ours)}; {peer} {format_result(peer_result)}",
            f"{ratio:.1f}",
        )


def compare_with_yardstick(participants: int, trials: int, options: argparse.Namespace) -> Iterator[Row]:
    plain, _ = run_python(options.yardstick, "--participants", participants, "--trials", trials)
    yield from compare_fits("yardstick", plain, options, participants, trials)


def compare_with_bambi(options: argparse.Namespace) -> Iterator[Row]:
    egs.write_trials(select_yardstick_trials(14, 1792), table := options.directory / "bambi.csv")
    peer_result, _ = run_python(PROJECT / "benchmarks" / "bambi_regression.py", table, python=options.bambi)
    yield from compare_fits("bambi", peer_result, options, 14, 1792)


def compare_gradients(options: argparse.Namespace) -> Iterator[Row]:
    peer_result = run_python(options.yardstick, "--participants", 14, "--gradient")[0]["gradient_ms"]
    ours = measure_gradient(select_yardstick_trials(14, 1792)).ms
    yield (
        "one gradient, 14 x 1,792 trials",
        f"{ours:.2f} ms; yardstick {peer_result:.1f} ms",
        f"{peer_result / ours:.1f}",
    )


def measure_large_displays(_: argparse.Namespace) -> Iterator[Row]:
    small, large = (
        measure_gradient(build_search_trials(10, 2000, *display)).ms / 0.02 for display in ((4, 1), (36, 3))
    )
    distance = compare_with_brute_force(36, 3, 500_000, 0)["RTs"].max()
    measured = f"{large:.0f} ns a trial against {small:.0f}; total variation at most {distance:.3f}"
    yield "36 items of three kinds, absent trials, over 4 items", measured, f"{large / small:.1f}"


def measure_scaling(_: argparse.Namespace) -> Iterator[Row]:
    base = measure_gradient(build_search_trials(10, 1000))
    for quantity, size in {"trials": (10, 10_000), "participants": (100, 1000)}.items():
        scaled = measure_gradient(build_search_trials(*size))
        measured = (
            f"{scaled.ms:.2f} ms a gradient against {base.ms:.2f}; {scaled.mb:.1f} MB against {base.mb:.1f}"
        )
        yield f"ten times the {quantity}, from 10 x 1,000", measured, f"{scaled.ms / base.ms:.1f}"


def measure_postprocessing(options: argparse.Namespace) -> Iterator[Row]:
    for size in ((14, 1792), (4, 448)):
        timings, _ = run_python(
            "-c",
            _POSTPROCESSING_SCRIPT,
            run_fit(options.directory, *size, 0)["output"],
            options.directory / "r.html",
        )
        measured = f"{timings['after']:.0f} s; the fit {timings['sampling']:.0f} s"
        yield (
            f"LOO, checks and report, {size[0]} x {size[1]:,} trials",
            measured,
            f"{timings['after'] / timings['sampling']:.2f}",
        )


PARTS: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    "four": partial(compare_with_yardstick, 4, 448),
    "one": partial(compare_with_yardstick, 1, 1792),
    "gradient": compare_gradients,
    "bambi": compare_with_bambi,
    "large": measure_large_displays,
    "scaling": measure_scaling,
    "report": measure_postprocessing,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fitting", description=__doc__)
    parser.add_argument(
        "--yardstick", type=Path, default=get_data_directory().parent / "baseline" / "plain_numpyro.py"
    )
    parser.add_argument("--bambi", default=sys.executable, metavar="PYTHON", help="a Python that has bambi")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    if {"four", "one", "gradient"} & set(options.only) and not options.yardstick.is_file():
        parser.error(f"{options.yardstick} does not exist")
    print("| work | measured | ratio |\n| --- | --- | --- |")
    with TemporaryDirectory() as directory:
        options.directory = Path(directory)
        for part in options.only:
            for row in PARTS[part](options):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
