"""Colours, words and differences, as pages and reports show them."""
