"""Conformance cases that ship with the package, and the check of the installed scorers against them."""
