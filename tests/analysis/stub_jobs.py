"""Jobs that fail in controlled ways. Dask workers import this module, so it imports little."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np

from egs_ppl.analysis.jobs import Job
from egs_ppl.utils.errors import InputError


@dataclass(frozen=True)
class Square(Job):
    """Returns the square and the time at which it ran."""

    number: int
    fault_path: str | None = None
    """If this file exists, the job deletes it and fails as its text says: "exit" or "interrupt"."""

    def run(self, monitor):
        if self.number < 0:
            raise InputError("negative")
        if self.fault_path and Path(self.fault_path).exists():
            fault = Path(self.fault_path).read_text()
            Path(self.fault_path).unlink()
            if fault == "exit":
                os._exit(1)
            time.sleep(0.3)
            raise KeyboardInterrupt
        return [self.number**2, time.time()]


@dataclass(frozen=True)
class Allocate(Job):
    """Requests a petabyte or more of memory."""

    library: str

    def run(self, monitor):
        return {"numpy": np, "jax": jnp}[self.library].ones((2**24, 2**24)).sum().item()


@dataclass(frozen=True)
class KillWorker(Job):
    def run(self, monitor):
        os._exit(1)


@dataclass(frozen=True)
class WaitForFile(Job):
    path: str

    def run(self, monitor):
        wait_until(Path(self.path).exists)
        return "done"


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
