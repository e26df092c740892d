"""Jobs on a local Dask cluster: workers that die, are missing, or have other software."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis import executors
from egs_ppl.analysis.jobs import Runner
from egs_ppl.utils import software
from tests.analysis.stub_jobs import KillWorker, Square, WaitForFile, wait_until
from tests.analysis.test_jobs import assert_memory_errors_are_isolated

distributed = pytest.importorskip("distributed")
cluster_module = pytest.importorskip("egs_ppl.analysis.cluster")

CLUSTER_OPTIONS = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}


def start_run(local_cluster, jobs, store=None):
    runner = Runner(store, local_cluster.scheduler_address, progress=False)
    return ThreadPoolExecutor(1).submit(runner.run, jobs)


@pytest.fixture
def empty_cluster(monkeypatch):
    """A scheduler in this process, whose workers will be in this process too."""
    monkeypatch.setattr(executors, "POLL_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(cluster_module, "_RESTART_GRACE_SECONDS", 0.1)
    with distributed.LocalCluster(n_workers=0, processes=False, protocol="tcp", **CLUSTER_OPTIONS) as cluster:
        yield cluster


@pytest.fixture
def other_software(empty_cluster, monkeypatch):
    """Versions that the workers report instead of their own."""
    overrides = {}

    class Versions(dict):
        def __iter__(self):
            # Without this override, dict() copies the entries and does not call __getitem__.
            return super().__iter__()

        def __getitem__(self, name):
            is_client = threading.current_thread().name.startswith(("MainThread", "ThreadPoolExecutor"))
            version = super().__getitem__(name)
            return version if is_client else overrides.get(name, version)

    monkeypatch.setattr(software, "_IMPORTED_VERSIONS", Versions(software.get_software_versions()))
    return overrides


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with distributed.LocalCluster(n_workers=2, processes=True, **CLUSTER_OPTIONS) as cluster:
        yield cluster


def test_run_finishes_the_jobs_of_a_worker_that_dies(cluster, tmp_path):
    fault_path = tmp_path / "fault"
    fault_path.write_text("exit")
    jobs = [Square(number, str(fault_path) if number == 3 else None) for number in range(8)]
    results = Runner(scheduler=cluster.scheduler_address, progress=False).run(jobs)
    assert [result[0] for result in results] == [number**2 for number in range(8)]
    assert not fault_path.exists()


def test_run_out_of_memory_fails_only_that_job(empty_cluster, tmp_path):
    empty_cluster.scale(1)
    assert_memory_errors_are_isolated(tmp_path, empty_cluster.scheduler_address)


@pytest.mark.slow
def test_run_job_that_always_kills_its_worker_fails_alone(cluster):
    cluster.scale(1)
    wait_until(lambda: len(cluster.scheduler.workers) == 1)
    cluster.scheduler.allowed_failures = 0
    failure, square = Runner(scheduler=cluster.scheduler_address, progress=False).run(
        [KillWorker(), Square(3)]
    )
    assert "worker died" in failure.reason
    assert square[0] == 9


def test_run_without_workers_logs_a_warning_each_time(empty_cluster, caplog, tmp_path):
    def count_messages():
        return caplog.text.count(f"{empty_cluster.scheduler_address}: the Dask scheduler has no workers")

    store = tmp_path / "store"
    run = start_run(empty_cluster, [Square(2), WaitForFile(str(tmp_path / "release"))], store)
    wait_until(lambda: count_messages() == 1)
    empty_cluster.scale(2)
    wait_until(lambda: any(store.glob("*.json")))
    assert count_messages() == 1
    for address in list(empty_cluster.scheduler.workers):
        empty_cluster.sync(empty_cluster.scheduler.remove_worker, address, stimulus_id="test", expected=True)
    wait_until(lambda: count_messages() == 2)
    (tmp_path / "release").touch()
    empty_cluster.scale(3)
    square, waited = run.result(30)
    assert (square[0], waited) == (4, "done")


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("jax", "0.1.0", "jax 0.1.0 instead of"),
        ("egs-ppl", "0.1.0", "egs-ppl 0.1.0 instead of"),
        ("egs-ppl source", "abc", "egs-ppl source abc instead of"),
    ],
)
@pytest.mark.parametrize("joins_later", [False, True])
def test_run_worker_with_other_software_is_rejected(
    name, version, expected, joins_later, empty_cluster, other_software, tmp_path
):
    other_software[name] = version
    if not joins_later:
        empty_cluster.scale(1)
        wait_until(lambda: empty_cluster.scheduler.workers)
    run = start_run(empty_cluster, [Square(2)], tmp_path)
    if joins_later:
        wait_until(lambda: empty_cluster.scheduler.tasks)
        empty_cluster.scale(1)
    with pytest.raises(egs.InputError, match=f"The Dask worker tcp://127.0.0.1:[0-9]+ has {expected}"):
        run.result(30)
    assert not list(tmp_path.iterdir())


def test_run_worker_that_cannot_import_the_job_is_rejected(empty_cluster, tmp_path, monkeypatch):
    # The job reaches the worker before the next check.
    monkeypatch.setattr(executors, "POLL_INTERVAL_SECONDS", 20)
    (tmp_path / "egs_ppl.py").touch()
    run = start_run(empty_cluster, [Square(2)])
    wait_until(lambda: empty_cluster.scheduler.tasks)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", empty_cluster.scheduler_address]
    command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as worker:
        try:
            with pytest.raises(egs.InputError, match="has another version of egs-ppl, or none"):
                run.result(60)
        finally:
            worker.kill()


def test_run_unchecked_worker_rejects_the_job(empty_cluster, other_software, monkeypatch):
    monkeypatch.setattr(cluster_module._WorkerWatcher, "check_workers", lambda _: None)
    other_software["jaxlib"] = "0.1.0"
    empty_cluster.scale(1)
    with pytest.raises(egs.InputError, match=r"has jaxlib 0\.1\.0 instead of"):
        start_run(empty_cluster, [Square(2)]).result(30)


def test_run_closed_scheduler_raises_input_error(empty_cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT_SECONDS", 1)
    run = start_run(empty_cluster, [Square(2)])
    wait_until(lambda: empty_cluster.scheduler.tasks)
    empty_cluster.close()
    with pytest.raises(egs.InputError, match="the connection to the Dask scheduler was lost"):
        run.result(30)


@pytest.mark.slow
def test_compare_equals_the_local_result_although_a_worker_is_killed(cluster):
    trials = egs.simulate("priming-of-popout", trials=300)
    models = ["one-back", "no-history"]
    expected = egs.compare(trials, models, predict="later", progress=False)
    killed_pid = next(iter(cluster.workers.values())).pid
    finished = threading.Event()

    def kill_busy_worker():
        while not finished.wait(0.2):
            if all(worker.processing for worker in cluster.scheduler.workers.values()):
                time.sleep(5)
                os.kill(killed_pid, 9)
                break

    thread = threading.Thread(target=kill_busy_worker)
    thread.start()
    try:
        actual = egs.compare(
            trials, models, predict="later", scheduler=cluster.scheduler_address, progress=False
        )
    finally:
        finished.set()
        thread.join()
    assert killed_pid not in [worker.pid for worker in cluster.workers.values()]
    pd.testing.assert_frame_equal(actual.table, expected.table, check_exact=True)
    pd.testing.assert_frame_equal(
        actual.predictions["later"], expected.predictions["later"], check_exact=True
    )
