"""Who writes the next prompt: rules, a model or an earlier run."""
