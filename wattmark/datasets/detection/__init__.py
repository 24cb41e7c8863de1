"""Datasets and results with any number of boxes an image; one module a format."""
