"""`egs.recover` and its result."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from egs_ppl import reports
from egs_ppl.analysis.jobs import CHAIN_COUNT, Runner
from egs_ppl.analysis.model_names import Models, build_configs, select_default_models
from egs_ppl.analysis.recovery.plan import combine_results, plan_recovery
from egs_ppl.analysis.recovery.result import RecoveryResult
from egs_ppl.api.records import convert_record
from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.experiments.reading import Source
from egs_ppl.simulation.paradigms import Paradigm
from egs_ppl.simulation.simulate import build_trial_table
from egs_ppl.utils.errors import validate_integer

_MAX_SIMULATION_COUNT = 10_000
_DRAW_COUNT = 250


class Recovery(RecoveryResult):
    """A recovery study, as `egs.recover` returns it. Every experiment in it is simulated."""

    @property
    def verdict(self) -> str:
        """One paragraph on failures, convergence, recovery, calibration and model recovery."""
        return reports.describe_recovery(self)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        reports.write_recovery_report(self, path)

    def __repr__(self) -> str:
        return f"{self.table.round(3).to_string()}\n\n{self.verdict}"


def recover(
    source: Source | Paradigm,
    models: Models | None = None,
    *,
    simulations: int = 30,
    participants: int | None = None,
    trials: int | None = None,
    sizes: Iterable[tuple[int, int]] | None = None,
    truth: Mapping[str, float] | None = None,
    design: str | Path | None = None,
    formulas: str | Iterable[str] = (),
    history: Iterable[str] | None = None,
    priors: Mapping[str, PriorLike] | None = None,
    seed: int = 0,
    store: str | Path | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate experiments of one design, fit them, and compare the estimates with the true values.

    Args:
        source: A paradigm or its name, or trials as `read_trials` takes them. Any RTs are ignored.
        models: The first is recovered, and with more there is a confusion matrix. By default, "decaying" and
            a rival that suits the design.
        simulations: The number of experiments of the design itself. Each other size and each model of the
            confusion matrix gets a fifth as many.
        participants, trials: The size of a paradigm, as for `simulate`.
        sizes: Other (participants, trials of each) at which to measure the precision. By default half and
            twice the trials, and twice the participants but at least 4.
        truth: Population values to simulate with, instead of draws from their priors.

    The other arguments are those of `compare`.

    Returns:
        The estimates, with tables of recovery, precision and model confusion.
    """
    validate_integer("simulations", simulations, 1, _MAX_SIMULATION_COUNT)
    table = build_trial_table(source, seed, participants, trials, design).assign(rt=np.nan, correct=True)
    if models is None:
        models = ["decaying", select_default_models(table)[-1]]
    configs = build_configs(
        table, models, formulas, history, None, priors, seed=seed, chains=CHAIN_COUNT, draws=_DRAW_COUNT
    )
    plan = plan_recovery(table, configs, simulations, sizes, truth or {})
    results = Runner(store, scheduler, progress).run(list(plan.jobs.values()))
    return convert_record(combine_results(plan, results), Recovery)
