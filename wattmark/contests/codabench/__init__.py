"""A results-only competition for Codabench: the bundle, and the scoring program inside it."""
