"""Standard experiments by name."""

from egs_ppl.simulation.paradigms import efficiency, priming
from egs_ppl.simulation.paradigms.declaration import Paradigm, display

__all__ = ["PARADIGMS", "Paradigm", "display"]

PARADIGMS = efficiency.PARADIGMS | priming.PARADIGMS


def _concatenate_paradigms(description: str, *names: str) -> Paradigm:
    """Run the paradigms `names` in turn. On a dimension that one lacks, its items are red or vertical."""
    rows = []
    for name in names:
        for row in PARADIGMS[name].displays:
            defaults = display(row["set_size"], efficiency.RED_VERTICAL, efficiency.RED_VERTICAL)
            block = f"{name} {row.get('block', '')}".strip()
            rows.append({**defaults, **row, "block": block})
    return Paradigm(description, rows)


PARADIGMS["robustness"] = _concatenate_paradigms(
    "the three paradigms that the sweep of parameters uses", "asymmetry", "conjunction", "priming-of-popout"
)
