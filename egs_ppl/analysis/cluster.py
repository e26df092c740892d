"""Run tasks on a Dask cluster whose workers have the same software. Requires the extra `cluster`."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor
from functools import partial

import distributed

from egs_ppl.analysis.executors import Task, iterate_completed
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.software import get_software_versions

_CONNECT_TIMEOUT_SECONDS = 10
_RESTART_GRACE_SECONDS = 5.0
"""A cluster may have no worker for this long without a message, since Dask restarts a worker that dies."""

_logger = logging.getLogger(__name__)


class WorkerDiedError(Exception):
    """Each worker that ran the task died."""


def run_on_cluster(tasks: Mapping[int, Task], address: str) -> Iterator[tuple[int, object]]:
    """Yield the index and result of each task as it finishes, on the scheduler at `address`.

    Dask reassigns the tasks of a worker that dies. The result of a task whose worker dies on every attempt
    is a `WorkerDiedError`.

    Raises:
        InputError: If the scheduler cannot be reached, or a worker has other software.
    """
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler responds at this address ({error}).") from error
    with client:
        executor = client.get_executor(pure=False)
        watcher = _WorkerWatcher(client, address)
        deaths = {}
        for index, result in _run_tasks(executor, watcher, tasks):
            if isinstance(result, WorkerDiedError):
                deaths[index] = result
            else:
                yield index, result
        if len(deaths) == 1:
            yield from deaths.items()
            return
        # Dask counts a worker's death against every task that was assigned to it, even one not yet started.
        # Running these tasks one at a time identifies the cause.
        for index in deaths:
            yield from _run_tasks(executor, watcher, {index: tasks[index]})


class _WorkerWatcher:
    """Checks the software of each worker that joins, and logs a message when there is no worker."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client = client
        self._address = address
        self._checked_workers: set[str] = set()
        self._last_worker_time = -float("inf")
        self._is_waiting = False

    def check_workers(self) -> None:
        workers = set(self._call_scheduler(self._client.nthreads))
        self._report_availability(bool(workers))
        self._checked_workers &= workers
        new_workers = sorted(workers - self._checked_workers)
        if not new_workers:
            return
        replies = self._call_scheduler(
            self._client.run, get_software_versions, workers=new_workers, on_error="return"
        )
        for worker, reply in replies.items():
            if isinstance(reply, OSError):
                continue  # The worker has left.
            if isinstance(reply, Exception):
                raise _build_mismatch_error(worker, f"another version of egs-ppl, or none ({reply})")
            _validate_versions(worker, reply, get_software_versions())
            self._checked_workers.add(worker)

    def _call_scheduler[Reply](
        self, method: Callable[..., Reply], *arguments: object, **options: object
    ) -> Reply:
        try:
            if self._client.status != "running":
                raise ConnectionError(self._client.status)
            return method(*arguments, **options)
        except (OSError, CancelledError) as error:
            raise InputError(f"{self._address}: the connection to the Dask scheduler was lost.") from error

    def _report_availability(self, has_workers: bool) -> None:
        if has_workers:
            self._last_worker_time = time.monotonic()
            self._is_waiting = False
        elif not self._is_waiting and time.monotonic() - self._last_worker_time > _RESTART_GRACE_SECONDS:
            self._is_waiting = True
            # Not an error: on a batch system, workers may be queued for hours.
            _logger.warning(
                "%(address)s: the Dask scheduler has no workers. Waiting for one to join: start one with "
                "`dask worker %(address)s --nthreads 1`, or stop with Ctrl+C.",
                {"address": self._address},
            )


def _run_tasks(
    executor: Executor, watcher: _WorkerWatcher, tasks: Mapping[int, Task]
) -> Iterator[tuple[int, object]]:
    watcher.check_workers()
    serialized_tasks = {index: _serialize_task(task) for index, task in tasks.items()}
    # Workers are checked before a result is read, because one with other software can fail in any way.
    for index, future in iterate_completed(executor, serialized_tasks, watcher.check_workers):
        try:
            result = future.result()
        except distributed.KilledWorker as error:
            result = WorkerDiedError(f"Its Dask worker died in each of {error.allowed_failures + 1} attempts")
        yield index, result


def _serialize_task(task: Task) -> Task:
    """Return an equivalent task that holds only bytes and the standard library's `pickle.loads`.

    A worker that receives a class that it cannot import exits, which would look like a lack of memory. When
    the import is part of the task, only the task fails, and the worker remains to be checked.
    """
    return partial(pickle.loads, pickle.dumps(_CallOnLoad(task)))


class _CallOnLoad:
    """Runs a task when it is deserialized."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def __reduce__(self) -> tuple[Callable[..., object], tuple[bytes, dict[str, str]]]:
        return _run_task, (distributed.protocol.pickle.dumps(self._task), get_software_versions())


def _run_task(serialized_task: bytes, expected_versions: dict[str, str]) -> object:
    """Runs on a worker, which may have joined since the workers were last checked."""
    _validate_versions(distributed.get_worker().address, get_software_versions(), expected_versions)
    task = pickle.loads(serialized_task)
    return task()


def _validate_versions(worker: str, versions: Mapping[str, str], expected: Mapping[str, str]) -> None:
    differences = [
        f"{name} {versions.get(name, 'unknown')} instead of {version}"
        for name, version in expected.items()
        if versions.get(name) != version
    ]
    if differences:
        raise _build_mismatch_error(worker, ", ".join(differences))


def _build_mismatch_error(worker: str, difference: str) -> InputError:
    return InputError(
        f"The Dask worker {worker} has {difference}, so its results could differ. Install the same software "
        "there as here and restart the worker, or stop it. Then run this again."
    )
