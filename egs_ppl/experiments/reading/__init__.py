"""Read data files into a validated trial table.

`trials.read_study` runs these steps in order:

1. `sources` and `formats` load each file as a `RawTable` of unparsed cells.
2. `mapping` applies the design file, whose schema is in `design`.
3. `names` and `unmapped` identify the columns, and `identifiers` assigns participants and sessions.
4. `items`, `responses` and `locations` parse the cells, and `row_order` validates their order.
5. The tables are concatenated and validated as a whole, and `attributes` records the settings.

`draft` writes a first design file for data that need one.
"""

from egs_ppl.experiments.reading.loading import Source
from egs_ppl.experiments.reading.trials import ReadResult, read_study, read_trials

__all__ = ["ReadResult", "Source", "read_study", "read_trials"]
