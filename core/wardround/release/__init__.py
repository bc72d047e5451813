"""From failures to a release: suites, criteria and the gate."""
