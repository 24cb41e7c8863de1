"""Plots as files, drawn with matplotlib."""
