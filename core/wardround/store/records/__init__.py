"""The stored format: every type that is written to a run's journal."""
