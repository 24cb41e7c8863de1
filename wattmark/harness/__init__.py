"""Runs a submission on a target while a meter samples, and writes the record."""
