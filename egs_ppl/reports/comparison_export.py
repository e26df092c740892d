"""Write a comparison's figures and tables as files for a paper."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.experiments.table import write_trials
from egs_ppl.reports import comparison_text
from egs_ppl.reports.comparison_report import build_parts, format_model_key
from egs_ppl.reports.figure_files import FIGURE_FORMATS, save_figure
from egs_ppl.utils.outputs import Output, OutputGuard
from egs_ppl.utils.provenance import MANIFEST_NAME, Provenance

_METHODS_NAME = "methods.txt"


class ComparisonExporter:
    """Writes one comparison to a directory. Without a `guard`, it overwrites files with the same names."""

    def __init__(self, directory: Path, guard: OutputGuard | None = None, input_digest: str = "") -> None:
        self._directory = directory
        self._guard = guard or OutputGuard(force=True)
        self._provenance = Provenance("export file", input_digest)
        self._outputs: dict[str, Output] = {}
        self._written_paths: list[Path] = []

    def validate_paths(self, model_names: Sequence[str], schemes: Iterable[str]) -> None:
        """Validate each file that a comparison of these models can write, whatever their ranking."""
        for name in list_export_names(model_names, schemes):
            self._get_output(name)

    def write_files(self, comparison: ComparisonResult) -> list[Path]:
        """Delete the unedited files of earlier exports too, and return the paths of this export."""
        parts = build_parts(comparison)
        for name, figure in parts.figures.items():
            for suffix in FIGURE_FORMATS:
                with self._write_file(f"{name}{suffix}") as path:
                    save_figure(figure, path)

        numeric_tables = {"ranking": comparison.table, "participants": comparison.by_participant}
        for scheme, table in comparison.predictions.items():
            numeric_tables[f"predicting-{scheme}"] = table
        for model in parts.models.values():
            numeric_tables[f"parameters-{model.key}"] = model.summary.rename_axis("parameter")
        for name, table in parts.tables.items():
            with self._write_file(f"{name}.csv") as path:
                write_trials(numeric_tables[name].reset_index() if name in numeric_tables else table, path)
            with self._write_file(f"{name}.tex") as path:
                path.write_text(_format_latex(table), encoding="utf-8")

        with self._write_file(_METHODS_NAME) as path:
            path.write_text(f"{comparison_text.describe_methods(comparison)}\n", encoding="utf-8")
        self._delete_stale_files()
        return [*self._written_paths, self._directory / MANIFEST_NAME]

    def _get_output(self, name: str) -> Output:
        if name not in self._outputs:
            self._outputs[name] = self._guard.add_file(self._directory / name, self._provenance)
        return self._outputs[name]

    @contextmanager
    def _write_file(self, name: str) -> Iterator[Path]:
        output = self._get_output(name)
        with output.write() as path:
            yield path
        self._written_paths.append(output.path)

    def _delete_stale_files(self) -> None:
        current_paths = {path.resolve() for path in self._written_paths}
        for path in self._guard.manifest.list_files(self._directory, self._provenance.kind):
            if path not in current_paths:
                path.unlink()


def list_export_names(model_names: Sequence[str], schemes: Iterable[str]) -> list[str]:
    """Return the name of every file that an export of these models can have, whatever their ranking."""
    ranks = range(1, len(model_names) + 1)
    parameter_stems = [f"parameters-{format_model_key(rank, name)}" for rank in ranks for name in model_names]
    prediction_stems = [f"predicting-{scheme}" for scheme in schemes]
    figure_stems = ["ranking", "checks", *parameter_stems]
    table_stems = ["ranking", "participants", "diagnostics", *prediction_stems, *parameter_stems]
    figure_names = [f"{stem}{suffix}" for stem in figure_stems for suffix in FIGURE_FORMATS]
    table_names = [f"{stem}{suffix}" for stem in table_stems for suffix in (".csv", ".tex")]
    return [*figure_names, *table_names, _METHODS_NAME]


def _format_latex(table: pd.DataFrame) -> str:
    style = table.style.format(escape="latex").format_index(escape="latex", axis=1).hide()
    return style.to_latex(hrules=True, column_format="l" + "r" * (table.shape[1] - 1))
