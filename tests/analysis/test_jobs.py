"""The runner stores results, resumes, and isolates failures."""

import sys
import time

import pytest

import egs_ppl as egs
from egs_ppl import analysis
from egs_ppl.analysis.job_keys import compute_job_keys
from egs_ppl.analysis.jobs import JobFailure, Runner
from egs_ppl.utils import software
from tests.analysis.stub_jobs import Allocate, Square


def test_run_after_an_interruption_computes_only_missing_results(tmp_path):
    fault_path = tmp_path / "fault"
    fault_path.write_text("interrupt")
    jobs = [Square(1), Square(-1), Square(3, str(fault_path))]
    runner = Runner(tmp_path / "store", progress=False)
    with pytest.raises(KeyboardInterrupt):
        runner.run(jobs)
    assert len(list((tmp_path / "store").iterdir())) == 1
    resume_time = time.time()
    first, failed, last = runner.run(jobs)
    assert (first[0], failed, last[0]) == (1, JobFailure("negative"), 9)
    assert first[1] < resume_time < last[1]


def test_run_damaged_stored_result_is_reported(tmp_path):
    jobs = [Square(1)]
    (tmp_path / f"{compute_job_keys(jobs)[0]}.json").write_text("[1,")
    with pytest.raises(egs.InputError, match="damaged"):
        Runner(tmp_path, progress=False).run(jobs)


def assert_memory_errors_are_isolated(store, scheduler):
    jobs = [Allocate("numpy"), Square(2), Allocate("jax"), Square(3)]
    results = Runner(store, scheduler, progress=False).run(jobs)
    assert [results[1][0], results[3][0]] == [4, 9]
    assert results[0].reason.startswith("It ran out of memory")
    assert results[2] == results[0]
    assert len(list(store.iterdir())) == 2


def test_run_out_of_memory_fails_only_that_job(tmp_path):
    assert_memory_errors_are_isolated(tmp_path, scheduler=None)


def test_run_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "egs_ppl.analysis.cluster", raising=False)
    monkeypatch.delitem(vars(analysis), "cluster", raising=False)
    with pytest.raises(egs.InputError, match=r"egs-ppl\[cluster\]"):
        Runner(scheduler="unused", progress=False).run([Square(2)])


def test_run_ignores_the_store_after_the_source_is_edited(tmp_path, monkeypatch, caplog):
    runner = Runner(tmp_path, progress=False)
    (stored,) = runner.run([Square(2)])
    assert runner.run([Square(2)]) == [stored]
    monkeypatch.setattr(software, "compute_source_hash", lambda: "edited")
    assert runner.run([Square(2), Square(3)])[0] != stored
    assert len(list(tmp_path.iterdir())) == 1
    assert "Restart Python" in caplog.text
