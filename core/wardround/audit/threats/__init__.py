"""Threats that are reported beside the gates, and decide nothing."""
