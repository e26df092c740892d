"""The simulator's speed against a NumPy loop, its memory for a million trials, and `egs replicate`'s time.

Run `python -m benchmarks.simulator` on an idle machine. It prints the table of docs/simulating.md.
"""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import NamedTuple

import jax
import numpy as np

import egs_ppl as egs
from benchmarks.markdown import print_table_header, print_table_row
from benchmarks.numpy_loop import simulate_loop
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.experiments.sessions import find_session_starts
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.paradigms import PARADIGMS
from egs_ppl.simulation.participants import draw_participant_values
from egs_ppl.simulation.simulator import Schedule, SimulatedObserver, simulate_searches

_PARADIGM_NAMES = ("priming-of-popout", "feature-search", "conjunction-search")
_TRIAL_COUNT = 1_000_000
_LOOP_TRIAL_COUNT = 20_000
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class ProcessUsage(NamedTuple):
    seconds: float
    peak_megabytes: float


def measure_rate(run_fn: Callable[[], object], item_count: int, repeat_count: int = 3) -> float:
    """Return the items per second in the fastest of `repeat_count` calls, which excludes compilation."""
    return item_count / min(timeit.repeat(run_fn, number=1, repeat=repeat_count))


def measure_paradigm(name: str, trial_count: int = _TRIAL_COUNT) -> dict[str, float]:
    """Return trials per second. The loop and the simulator both run from arrays to ranks."""
    generator = np.random.default_rng(0)
    observer = egs.Observer()
    table = PARADIGMS[name].table(generator, 1, trial_count)
    stimuli, display_index = find_distinct_stimuli(table)
    schedule = Schedule(
        display_index=display_index,
        participant=np.zeros_like(display_index),
        starts_session=find_session_starts(table),
        threshold=np.full(trial_count, -np.inf),
    )
    loop_display_index = display_index[:_LOOP_TRIAL_COUNT]

    def run_loop() -> np.ndarray:
        return simulate_loop(generator, stimuli.responses[:, 0], stimuli.counts, loop_display_index)

    def run_simulator() -> np.ndarray:
        with jax.enable_x64(True):
            values = draw_participant_values(generator, observer, {"priority_noise": 0}, 1)
            batches = simulate_searches(generator, stimuli, schedule, SimulatedObserver(observer), values)
            return concatenate_batches((searches.steps for _, searches in batches), trial_count)

    loop_rate = measure_rate(run_loop, len(loop_display_index))
    simulator_rate = measure_rate(run_simulator, trial_count)
    api_rate = measure_rate(lambda: egs.simulate(name, trials=trial_count), trial_count, repeat_count=2)
    return {
        "NumPy loop, trials/s": loop_rate,
        "simulator, trials/s": simulator_rate,
        "simulator / loop": simulator_rate / loop_rate,
        "`egs.simulate`, with its table, trials/s": api_rate,
    }


def run_in_subprocess(*arguments: str) -> ProcessUsage:
    """Run one `egs` command in a temporary directory."""
    command = [sys.executable, "-m", "egs_ppl", *arguments]
    with TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        child = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start_time
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return ProcessUsage(seconds, usage.ru_maxrss * _BYTES_PER_RSS_UNIT / 1e6)


def main() -> None:
    # The subprocesses run first, because a child's reported peak memory is at least that of its parent.
    usages = [run_in_subprocess("simulate", name, "--trials", str(_TRIAL_COUNT)) for name in _PARADIGM_NAMES]
    replication_seconds = run_in_subprocess("replicate").seconds
    columns = [measure_paradigm(name) for name in _PARADIGM_NAMES]
    for column, usage in zip(columns, usages, strict=True):
        column[f"peak MB of `egs simulate --trials {_TRIAL_COUNT}`"] = usage.peak_megabytes

    print_table_header(["", *_PARADIGM_NAMES])
    for label in columns[0]:
        print_table_row([label, *(_format_significant(column[label]) for column in columns)])
    print(f"\n`egs replicate` runs all replications, with their figures, in {replication_seconds:.0f} s.")


def _format_significant(value: float) -> str:
    """Round to three significant digits, and write without an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}"


if __name__ == "__main__":
    main()
