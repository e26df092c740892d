"""The selection rules, by name."""

from egs_ppl.equations.attention.accumulator import Accumulator
from egs_ppl.equations.attention.rank import RankRule
from egs_ppl.equations.attention.selection import SelectionRule

SELECTION_RULES: dict[str, SelectionRule] = {"rank": RankRule(), "accumulator": Accumulator()}
