"""Conversion of a trial table to the arrays that a model takes."""
