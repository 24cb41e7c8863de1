"""Seeded datasets that Wattmark draws itself, for the demo, for training and for tests."""
