"""Errors, validation, atomic writes and progress reporting."""
