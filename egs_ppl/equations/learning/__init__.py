"""Learners, and other functions of the trial history."""
