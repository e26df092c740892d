"""Progress reporting and cancellation for long computations."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Event
from typing import override

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn


class ProgressMonitor:
    """The observer that a long computation reports to. This base class ignores the reports."""

    def start_stage(self, stage: str, units: int) -> None:
        """Report the start of the stage named `stage`, which will call `advance` `units` times."""

    def advance(self) -> None:
        """Report that one unit of work is complete."""


class CancellableMonitor(ProgressMonitor):
    """Stops computations in worker threads, which do not receive the main thread's `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self._cancelled = Event()

    def cancel(self) -> None:
        """Make every later call of `advance`, in any thread, raise `KeyboardInterrupt`."""
        self._cancelled.set()

    @override
    def advance(self) -> None:
        if self._cancelled.is_set():
            raise KeyboardInterrupt


class _ProgressBarMonitor(ProgressMonitor):
    def __init__(self, progress: Progress, first_stage: str) -> None:
        self._progress = progress
        self._task_id = progress.add_task(first_stage, total=None)

    @override
    def start_stage(self, stage: str, units: int) -> None:
        (task,) = self._progress.tasks
        self._progress.update(self._task_id, description=stage, total=task.completed + units)

    @override
    def advance(self) -> None:
        self._progress.advance(self._task_id)


@contextmanager
def monitor_progress(shown: bool, first_stage: str) -> Iterator[ProgressMonitor]:
    """Yield a monitor that draws a progress bar on standard error if `shown` is true."""
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    # Notebooks get plain text too, because rich's widget needs the optional package ipywidgets.
    console = Console(stderr=True, force_jupyter=False)
    with Progress(*columns, console=console, disable=not shown, refresh_per_second=2) as progress:
        yield _ProgressBarMonitor(progress, first_stage)


def track_progress[Item](items: Collection[Item], stage: str, shown: bool) -> Iterator[Item]:
    """Yield `items`, with a progress bar labelled `stage` if `shown` is true."""
    with monitor_progress(shown, stage) as monitor:
        monitor.start_stage(stage, len(items))
        for item in items:
            yield item
            monitor.advance()
