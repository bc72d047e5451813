"""Intervals and tests that every kind of study shares."""
