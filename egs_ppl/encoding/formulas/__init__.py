"""Formulas such as `mu0 ~ cue + (1|participant)`. They are parsed, and never evaluated as Python.

`formulae_adapter` parses the text to a `syntax` tree, `expansion` expands its operators to terms, `variables`
evaluates each variable, `coding` chooses each term's columns, and `design` assembles the design matrix.
"""

from egs_ppl.encoding.formulas.formula import Formula, read_formulas

__all__ = ["Formula", "read_formulas"]
