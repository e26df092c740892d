"""The tables of a comparison as text, for the page, the terminal and the export."""

import pandas as pd

from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.fitting.result import FitResult
from egs_ppl.reports.formatting import format_intervals, format_number

_RANKING_HEADERS = {"elpd": "score", "se": "SE", "difference": "difference", "difference_se": "its SE"}


def format_ranking_table(ranking: pd.DataFrame) -> pd.DataFrame:
    scores = ranking[[*_RANKING_HEADERS, "lower", "upper"]].map("{:,.1f}".format)
    table = scores[list(_RANKING_HEADERS)].rename(columns=_RANKING_HEADERS)
    table["95% interval"] = scores["lower"] + " to " + scores["upper"]
    table["weight"] = ranking["weight"].map("{:.2f}".format)
    table["outcome"] = ranking["behind"].map({True: "behind", False: "level"})
    best = ranking.index[0]
    table.loc[best, ["difference", "its SE", "95% interval"]] = ""
    table.loc[best, "outcome"] = "best"
    return table.rename_axis("model").reset_index()


def format_diagnostics_table(comparison: ComparisonResult) -> pd.DataFrame:
    rows = [
        {
            "model": row.Index,
            **_format_convergence(comparison.fits[row.Index]),
            "effective parameters": f"{row.p_loo:.1f}",
            "largest Pareto k": f"{row.max_k:.2f}",
            "Pareto k limit": f"{row.k_limit:.2f}",
            "trials above the limit": str(row.high_k),
        }
        for row in comparison.table.itertuples()
    ]
    return pd.DataFrame(rows)


def format_parameter_table(fit: FitResult, summary: pd.DataFrame) -> pd.DataFrame:
    table = summary[["mean", "sd"]].map(format_number).rename(columns={"sd": "SD"})
    table["95% interval"] = format_intervals(summary)
    table["unit"] = summary["unit"]
    table["prior"] = [str(fit.priors.get(name, "")) for name in summary.index]
    return table.rename_axis("parameter").reset_index()


def format_participant_table(comparison: ComparisonResult) -> pd.DataFrame:
    table = comparison.by_participant.iloc[:, 1:].map("{:+.1f}".format)
    return table.rename_axis("participant").reset_index(allow_duplicates=True)


def _format_convergence(fit: FitResult) -> dict[str, str]:
    if fit.approximate:
        return {"converged": "approximate", "largest R-hat": "", "smallest ESS": "", "divergences": ""}
    convergence = fit.convergence
    return {
        "converged": "yes" if convergence.converged else "no",
        "largest R-hat": f"{convergence.max_r_hat:.3f}",
        "smallest ESS": format_number(convergence.min_ess),
        "divergences": str(convergence.divergences),
    }
