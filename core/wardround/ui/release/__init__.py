"""Trying a fix against a suite."""
