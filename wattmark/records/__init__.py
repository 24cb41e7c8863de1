"""The record that a run leaves, its store, power logs, and energy from a trace."""
