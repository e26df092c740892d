"""Save a figure as a separate file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from egs_ppl.reports.style import apply_plot_style
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.files import write_atomically

FIGURE_FORMATS: dict[str, dict[str, None]] = {
    ".png": {},
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
}
"""By suffix, the metadata to omit so that the same figure always gives the same bytes."""


def validate_figure_format(path: Path) -> None:
    if path.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"{path}: the name of a figure must end in one of {', '.join(FIGURE_FORMATS)}.")


@apply_plot_style()
def save_figure(figure: Figure, path: Path) -> None:
    validate_figure_format(path)
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with write_atomically(path) as temporary_path, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(temporary_path, dpi=300, metadata=FIGURE_FORMATS[path.suffix.lower()])
