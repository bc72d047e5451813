"""A model labels the items of a sample, as a run."""
