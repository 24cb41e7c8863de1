"""Steering and collision labels in DroNet's layouts, and their result files."""
