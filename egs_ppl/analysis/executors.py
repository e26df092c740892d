"""Run tasks on a `concurrent.futures.Executor`, whether it has local threads or Dask workers."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

POLL_INTERVAL_SECONDS = 1.0

type Task = Callable[[], object]


def iterate_completed(
    executor: Executor, tasks: Mapping[int, Task], on_poll: Callable[[], None] = lambda: None
) -> Iterator[tuple[int, Future[object]]]:
    """Submit all `tasks`, and yield the index and the future of each when it has finished.

    Args:
        on_poll: Called at regular intervals, and before any future is yielded. It can raise to stop the run.
    """
    indices = {executor.submit(task): index for index, task in tasks.items()}
    while indices:
        finished, _ = wait(indices, POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
        on_poll()
        for future in sorted(finished, key=indices.__getitem__):
            yield indices.pop(future), future
