"""Blind adjudication: samples, raters, their labels, and what follows from them."""
