"""Rank models by cross-validated predictive density."""
