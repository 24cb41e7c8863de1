"""The verbs: what the command line does, as functions that print nothing."""
