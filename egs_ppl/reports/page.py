"""Render the templates as self-contained HTML pages."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from egs_ppl.reports.formatting import format_number
from egs_ppl.reports.style import apply_plot_style
from egs_ppl.utils.files import write_atomically


def write_page(template_name: str, path: str | Path, **context: object) -> None:
    """Render a template to `path`. Text is escaped and figures are embedded, so the page opens offline."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("egs_ppl.reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"data_uri": _encode_as_data_uri, "number": format_number}
    page = environment.get_template(template_name).render(context)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")


@apply_plot_style()
def _encode_as_data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
