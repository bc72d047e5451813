"""Audits of tabular clinical models: the published score, and the strict gates beside it."""
