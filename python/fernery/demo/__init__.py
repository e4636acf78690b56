"""Every task, run on generated data."""
