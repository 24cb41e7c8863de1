"""Seeded files for the scorers to read, each kind in the layout of its benchmark."""
