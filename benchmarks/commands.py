"""Time each main task through the command line and through Python, on a small and a large simulated study."""

import argparse
import subprocess
import sys
import time
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.markdown import print_table_header, print_table_row


class StudySize(NamedTuple):
    participant_count: int
    trial_count: int


class Task(NamedTuple):
    """The arguments of `egs`, and the equivalent Python statement. Both may use the fields of `StudySize`."""

    command: str
    statement: str


SIZES = {"small": StudySize(2, 200), "large": StudySize(12, 2000)}

_TASKS = (
    Task(
        "simulate priming-of-popout --participants {participant_count} --trials {trial_count} "
        "--set mu1=60 -o trials.csv",
        "egs.write_trials(egs.simulate('priming-of-popout', participants={participant_count}, "
        "trials={trial_count}, mu1=60), 'api.csv')",
    ),
    Task("check trials.csv", "egs.check('trials.csv')"),
    Task("fit trials.csv -o fit.nc", "egs.fit('trials.csv').save('api.nc')"),
    Task("predict fit.nc -o regressors.csv", "egs.write_trials(egs.load('fit.nc').trialwise(), 'api.csv')"),
    Task(
        "compare fit.nc --models one-back",
        "egs.compare(dict(fit=egs.load('fit.nc')), ['one-back']).report('api.html')",
    ),
)
"""Each task reads the outputs of the earlier commands."""

_TIMING_SCRIPT = """
import time
for _ in range(2):
    start_time = time.perf_counter()
    import egs_ppl as egs
    {statement}
    print(time.perf_counter() - start_time)
"""


def measure_task(task: Task, size: StudySize, directory: str) -> list[float]:
    """Return the seconds of the command, and of the statement's first and second run in one process."""
    start_time = time.perf_counter()
    _run_python(directory, "-m", "egs_ppl", *task.command.format(**size._asdict()).split())
    command_seconds = time.perf_counter() - start_time
    script = _TIMING_SCRIPT.format(statement=task.statement.format(**size._asdict()))
    return [command_seconds, *map(float, _run_python(directory, "-c", script).split())]


def _run_python(directory: str, *arguments: str) -> str:
    """Return the standard output."""
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--only", choices=SIZES, nargs="+", default=SIZES)
    size_names = parser.parse_args().only
    print_table_header(["seconds", "participants x trials", "command", "Python, first call", "second call"])
    for size_name in size_names:
        size = SIZES[size_name]
        size_label = f"{size.participant_count} x {size.trial_count:,}"
        with TemporaryDirectory() as directory:
            for task in _TASKS:
                timings = [f"{seconds:.1f}" for seconds in measure_task(task, size, directory)]
                print_table_row([f"`{task.command.split()[0]}`", size_label, *timings])


if __name__ == "__main__":
    main()
