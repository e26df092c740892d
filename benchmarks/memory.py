"""Measure resident memory over 50 fits in one process, and during one long fit. It requires Linux."""

import platform
import resource
import warnings
from pathlib import Path
from typing import override

import pandas as pd

import egs_ppl as egs
from egs_ppl.fitting.config import FitConfig
from egs_ppl.utils.progress import ProgressMonitor

_FIT_COUNT = 50
_LONG_FIT_DRAW_COUNT = 5000


class MemoryMonitor(ProgressMonitor):
    """Records the resident MB at each progress report."""

    def __init__(self) -> None:
        self.megabytes: list[float] = []

    @override
    def advance(self) -> None:
        self.megabytes.append(read_resident_megabytes())


def read_resident_megabytes() -> float:
    page_count = int(Path("/proc/self/statm").read_text().split()[1])
    return page_count * resource.getpagesize() / 1e6


def measure_repeated_fits(fit_count: int) -> list[float]:
    """Return the resident MB after each of `fit_count` short fits."""
    megabytes = []
    for seed in range(fit_count):
        egs.fit(_simulate_trials(seed), seed=seed, chains=2, draws=20, max_draws=20, progress=False)
        megabytes.append(read_resident_megabytes())
    return megabytes


def measure_long_fit(draw_count: int) -> list[float]:
    """Return the resident MB at each progress report of a fit with `draw_count` draws in each chain."""
    monitor = MemoryMonitor()
    FitConfig(egs.Observer(), draws=draw_count, max_draws=draw_count).fit(_simulate_trials(0), monitor)
    return monitor.megabytes


def _simulate_trials(seed: int) -> pd.DataFrame:
    return egs.simulate("priming-of-popout", participants=2, trials=200, seed=seed)


def _format_checkpoints(megabytes: list[float]) -> str:
    """List the values after a tenth, half and all of the measurements."""
    counts = (len(megabytes) // 10, len(megabytes) // 2, len(megabytes))
    return ", ".join(f"{megabytes[count - 1]:,.0f}" for count in counts)


def main() -> None:
    warnings.simplefilter("ignore", egs.ConvergenceWarning)
    print(f"Python {platform.python_version()}. MB after a tenth, half and all of")
    print(f"{_FIT_COUNT} fits: {_format_checkpoints(measure_repeated_fits(_FIT_COUNT))}")
    megabytes = measure_long_fit(_LONG_FIT_DRAW_COUNT)
    print(f"one fit with {_LONG_FIT_DRAW_COUNT:,} draws in each chain: {_format_checkpoints(megabytes)}")


if __name__ == "__main__":
    main()
