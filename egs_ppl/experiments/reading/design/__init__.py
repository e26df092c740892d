"""The design file: a TOML description of how a lab's own layout maps onto the trial table."""

from egs_ppl.experiments.reading.design.column import Column
from egs_ppl.experiments.reading.design.join import Join
from egs_ppl.experiments.reading.design.schema import UNDECIDED, Design, load_design, parse_rt_range

__all__ = ["UNDECIDED", "Column", "Design", "Join", "load_design", "parse_rt_range"]
