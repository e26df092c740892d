"""Paradigms and the item-level simulator."""
