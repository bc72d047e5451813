"""What pages show of a run in which a model labels a sample."""
