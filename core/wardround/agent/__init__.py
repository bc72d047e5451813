"""Agents as auditors: a language model carries out the SPS audit in a sandbox (Eniolade 2026)."""
