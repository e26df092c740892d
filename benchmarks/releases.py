"""Compare the effective samples a second of this checkout's default fit with those of another installation.

Run it on idle cores. Each installation fits each table with several seeds in one new process, so its first
fit includes the compilation and the others do not.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import egs_ppl as egs
from inference.common import load_data_set, select_participants

_WORKLOADS = {"gokce2014": (4, 448), "wolfe2010_conjunction": (3, 600), "buetti2016_4": (4, 400)}
"""The participants, and the trials of each."""

_FIT_SCRIPT = """
import json, sys, time, warnings
import egs_ppl as egs
warnings.simplefilter("ignore")
results = []
for seed in range(int(sys.argv[2])):
    start = time.perf_counter()
    fit = egs.fit(sys.argv[1], seed=seed, progress=False)
    results.append([fit.convergence.min_ess, time.perf_counter() - start])
print(json.dumps(results))
"""


def measure_rates(python: str, table: Path, seed_count: int) -> tuple[float, float]:
    """Return the mean minimum ESS over the time of the first fit, and over that of the others."""
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false", "PYTHONPATH": ""}
    command = [python, "-c", _FIT_SCRIPT, str(table), str(seed_count)]
    ess, seconds = np.array(json.loads(subprocess.check_output(command, env=environment, cwd=table.parent))).T
    return ess.mean() / seconds[0], ess[1:].sum() / seconds[1:].sum()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.releases", description=__doc__)
    parser.add_argument("other", help="the Python of the other installation")
    parser.add_argument("--only", choices=_WORKLOADS, nargs="+", default=_WORKLOADS)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    print("| data | ESS/s of a first fit: ours, other | once compiled: ours, other |\n| --- | --- | --- |")
    for name in options.only:
        participant_count, trial_count = _WORKLOADS[name]
        trials = (
            select_participants(load_data_set(name), participant_count)
            .groupby("participant")
            .head(trial_count)
        )
        with TemporaryDirectory() as directory:
            table = Path(directory, "trials.csv")
            egs.write_trials(trials, table)
            ours, other = (
                measure_rates(python, table, options.seeds) for python in (sys.executable, options.other)
            )
        label = f"`{name}`, {participant_count} x {trial_count}"
        print(f"| {label} | {ours[0]:.1f}, {other[0]:.1f} | {ours[1]:.1f}, {other[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
