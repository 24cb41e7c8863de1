"""The verbs that tie datasets, harness, scorers and reports together."""
