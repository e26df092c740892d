"""The output of `egs replicate`: figures, the points that they plot, and an index page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from egs_ppl.analysis.replications.claims import (
    CONFIDENCE,
    PARTICIPANT_COUNT,
    Findings,
    ReplicationResult,
    Sweep,
    compute_margin,
)
from egs_ppl.reports.figure_files import save_figure
from egs_ppl.reports.page import write_page
from egs_ppl.reports.replication_figures import plot_replication
from egs_ppl.utils.outputs import Output

INDEX_NAME = "index.html"
SUFFIXES = (".png", ".pdf", ".csv")


def write_replication(result: ReplicationResult, outputs: Sequence[Output]) -> None:
    """Write the figure as PNG and PDF, and its points as CSV. `outputs` are in the order of `SUFFIXES`."""
    *figure_outputs, table_output = outputs
    figure = plot_replication(result)
    for output in figure_outputs:
        with output.write() as path:
            save_figure(figure, path)
        figure.set_layout_engine("none")  # The first save has computed the layout, which is the slow part.
    with table_output.write() as path:
        _build_point_table(result).to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def write_index(results: Sequence[ReplicationResult], path: Path) -> None:
    """Write a page of the verdicts, which links to the figures in the same directory."""
    write_page(
        "replications.html", path, results=results, participant_count=PARTICIPANT_COUNT, confidence=CONFIDENCE
    )


def describe_replication(result: ReplicationResult) -> str:
    """Return lines for the terminal: the verdict, each failed check and each remark."""
    verdict = "holds" if result.holds else "DOES NOT HOLD"
    lines = [f"{result.name:26} {verdict:14} {result.claim}"]
    lines += [f"    {check}" for check in result.findings.checks if not check.holds]
    lines += [f"    {remark}" for remark in result.findings.remarks]
    return "\n".join(lines)


def _build_point_table(result: ReplicationResult) -> pd.DataFrame:
    rows = list(_list_panel_points("EGS", result.findings))
    if result.guided_search:
        rows += _list_panel_points("GS2", result.guided_search)
    for sweep in result.sweeps:
        rows += _list_sweep_points(sweep)
    return pd.DataFrame(rows).assign(simulated=True)


def _list_panel_points(model: str, findings: Findings) -> Iterator[dict[str, object]]:
    for panel in findings.panels:
        for line, table in panel.lines.items():
            for x, values in table.items():
                yield {
                    "model": model,
                    "measure": panel.y_label,
                    "line": line,
                    "against": panel.x_label,
                    "at": x,
                    "mean": values.mean(),
                    "margin_95": compute_margin(values, 0.975),
                }


def _list_sweep_points(sweep: Sweep) -> Iterator[dict[str, object]]:
    for value, findings_by_name in sweep.findings.items():
        for name, findings in findings_by_name.items():
            for check in findings.checks:
                yield {
                    "model": "EGS",
                    "measure": check.measure,
                    "line": name,
                    "against": sweep.label,
                    "at": str(value),
                    "mean": check.estimate,
                    "margin_of_check": check.margin,
                    "holds": check.holds,
                }
