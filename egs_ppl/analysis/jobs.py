"""Run many fits, in local threads or on a Dask cluster, and store their results for resuming."""

import json
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from jax.errors import JaxRuntimeError

from egs_ppl import analysis
from egs_ppl.analysis.executors import iterate_completed
from egs_ppl.analysis.job_keys import compute_job_keys
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.files import validate_writable, write_atomically
from egs_ppl.utils.progress import CancellableMonitor, ProgressMonitor, monitor_progress
from egs_ppl.utils.software import has_source_changed

CHAIN_COUNT = 4
"""The number of chains of each job's fit. It is fixed, so that results do not depend on the core count."""

_MAX_THREAD_COUNT = 8
_MEMORY_ADVICE = "Provide more memory, or fit fewer trials or draws."

_logger = logging.getLogger(__name__)


class Job(ABC):
    """A dataclass whose result depends on its fields alone, and is the same wherever and whenever it runs."""

    suffix: ClassVar[str] = ".json"

    @abstractmethod
    def run(self, monitor: ProgressMonitor) -> Any:
        """Compute the result. It must be JSON-serializable unless `save` and `load` are overridden."""

    def save(self, result: Any, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(result), encoding="utf-8")

    def load(self, path: Path) -> Any:
        try:
            return json.loads(path.read_text(encoding="utf-8"))
        except ValueError as error:
            raise InputError(
                f"{path}: this result is damaged. Delete it, and it will be computed again."
            ) from error


@dataclass(frozen=True)
class JobFailure:
    """The result of a job whose input is invalid, that ran out of memory, or that killed its workers."""

    reason: str


@dataclass(frozen=True)
class Runner:
    """Where jobs run, and where their results are stored."""

    store: str | Path | None = None
    """A directory for the results. Those already there are not computed again."""
    scheduler: str | None = None
    """The address of a Dask scheduler. Without one, jobs run in threads that share their compilations."""
    progress: bool = True

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """Return each job's result. A `JobFailure` is not stored, and does not stop the other jobs."""
        paths = self._get_result_paths(jobs)
        results = {index: jobs[index].load(path) for index, path in paths.items() if path.exists()}
        pending = {index: job for index, job in enumerate(jobs) if index not in results}
        if unwritten_paths := [paths[index] for index in pending if index in paths]:
            validate_writable(unwritten_paths[0])
        with monitor_progress(self.progress, "Fitting") as monitor:
            stage = f"Fitting ({len(results)} loaded from the store)" if results else "Fitting"
            monitor.start_stage(stage, len(pending))
            for index, result in self._run_pending(pending):
                if index in paths and not isinstance(result, JobFailure):
                    jobs[index].save(result, paths[index])
                results[index] = result
                monitor.advance()
        return [results[index] for index in range(len(jobs))]

    def _get_result_paths(self, jobs: Sequence[Job]) -> dict[int, Path]:
        """Return the path of each result that can be stored, by the index of its job."""
        if not self.store:
            return {}
        if has_source_changed():
            _logger.warning(
                "The source of egs-ppl changed after it was imported, so the store %s is neither read nor "
                "written. Restart Python to use it.",
                self.store,
            )
            return {}
        keys = compute_job_keys(jobs)
        return {index: Path(self.store, key + jobs[index].suffix) for index, key in enumerate(keys) if key}

    def _run_pending(self, jobs: Mapping[int, Job]) -> Iterator[tuple[int, object]]:
        if self.scheduler and jobs:
            return _run_on_workers(jobs, self.scheduler)
        return _run_in_threads(jobs)


def _run_job(job: Job, monitor: ProgressMonitor | None = None) -> object:
    try:
        return job.run(monitor or ProgressMonitor())
    except InputError as error:
        return JobFailure(str(error))
    except (MemoryError, JaxRuntimeError) as error:
        # JAX reports a failed allocation as a runtime error.
        if isinstance(error, JaxRuntimeError) and "out of memory" not in str(error).lower():
            raise
        return JobFailure(f"It ran out of memory. {_MEMORY_ADVICE}")


def _run_in_threads(jobs: Mapping[int, Job]) -> Iterator[tuple[int, object]]:
    """Each fit is itself multithreaded. A second fit uses the cores while the first is compiling."""
    monitor = CancellableMonitor()
    tasks = {index: partial(_run_job, job, monitor) for index, job in jobs.items()}
    core_count = os.process_cpu_count() or 1
    thread_count = min(max(core_count // 2, 2), _MAX_THREAD_COUNT)
    with ThreadPoolExecutor(thread_count) as executor:
        try:
            for index, future in iterate_completed(executor, tasks):
                yield index, future.result()
        finally:
            monitor.cancel()
            executor.shutdown(cancel_futures=True)


def _run_on_workers(jobs: Mapping[int, Job], address: str) -> Iterator[tuple[int, object]]:
    try:
        cluster = analysis.cluster
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install 'egs-ppl[cluster]'.") from error
    tasks = {index: partial(_run_job, job) for index, job in jobs.items()}
    for index, result in cluster.run_on_cluster(tasks, address):
        if isinstance(result, cluster.WorkerDiedError):
            result = JobFailure(f"{result}, most likely for lack of memory. {_MEMORY_ADVICE}")
        yield index, result
