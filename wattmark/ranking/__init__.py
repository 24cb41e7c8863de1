"""Formulas, ranks, intervals and published tables."""
