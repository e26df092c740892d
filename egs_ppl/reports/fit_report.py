"""The HTML report of one fit."""

import re
from pathlib import Path

from egs_ppl.analysis.checks import compute_predictive_checks
from egs_ppl.experiments.sequence import list_order_notes
from egs_ppl.fitting.result import FitResult
from egs_ppl.fitting.summary import find_prior_dominated_parameters
from egs_ppl.mcmc.convergence import MAX_R_HAT, MIN_ESS
from egs_ppl.models.observer import Observer
from egs_ppl.reports import fit_figures
from egs_ppl.reports.check_figures import describe_misfit, format_point_label, plot_checks
from egs_ppl.reports.fit_text import describe_sampling, describe_terms, format_contrast_labels
from egs_ppl.reports.formatting import describe_trials, is_simulated
from egs_ppl.reports.page import write_page

_FEATURE_PRIMING_CHECK = re.compile("priming_(?!target_location|response)|streak")


def write_fit_report(fit: FitResult, path: str | Path) -> None:
    summary = fit.summary()
    contrasts = fit.contrasts()
    checks = compute_predictive_checks(fit)
    is_hierarchical = "participant" in fit.posterior.dims
    write_page(
        "fit.html",
        path,
        fit=fit,
        model_name="Experience-Guided Search" if isinstance(fit.observer, Observer) else fit.observer.name,
        model_description=fit.observer.description,
        is_simulated=is_simulated(fit.trials),
        data_description=describe_trials(fit.trials, fit.options["errors"]),
        terms_description=describe_terms(fit),
        sampling_description=describe_sampling(fit),
        notes=list_order_notes(fit.trials),
        summary=summary,
        prior_dominated=find_prior_dominated_parameters(summary),
        limits={"r_hat": MAX_R_HAT, "ess": MIN_ESS},
        checks=checks.values(),
        describe_misfit=describe_misfit,
        format_point_label=format_point_label,
        has_feature_priming=any(_FEATURE_PRIMING_CHECK.match(name) for name in checks),
        contrasts=contrasts.assign(label=format_contrast_labels(contrasts)),
        check_figure=plot_checks(list(checks.values())),
        posterior_figure=fit_figures.plot_posteriors(fit),
        participant_figure=fit_figures.plot_participants(fit) if is_hierarchical else None,
        trace_figure=None if fit.approximate else fit_figures.plot_traces(fit),
    )
