"""Draft a design file from the columns and values of a table that cannot be read without one."""

from egs_ppl.experiments.reading.draft.document import draft_design, write_draft

__all__ = ["draft_design", "write_draft"]
