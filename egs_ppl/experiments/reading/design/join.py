"""A [[join]] table of a design file."""

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
)

from egs_ppl.experiments.reading.design.section import Section
from egs_ppl.experiments.reading.design.values import Names
from egs_ppl.experiments.reading.raw_table import RawTable


def _convert_to_key_mapping(value: object) -> object:
    if isinstance(value, dict):
        return value
    names = value if isinstance(value, list) else [value]
    return {str(name): name for name in names}


class Join(Section):
    """A table of stimuli or participants. `on` maps the data's key columns to that table's."""

    file: str
    on: Annotated[dict[str, str], BeforeValidator(_convert_to_key_mapping)] = Field(min_length=1)
    columns: Names = []
    sheet: str | None = None
    _lookup: RawTable = PrivateAttr()

    @property
    def lookup(self) -> RawTable:
        """The contents of `file`, after `set_lookup`."""
        return self._lookup

    def set_lookup(self, raw_table: RawTable) -> None:
        self._lookup = raw_table
