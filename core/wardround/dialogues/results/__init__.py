"""From a run's events to its rows, its rates and its finding."""
