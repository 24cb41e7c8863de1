"""The part that is copied to the target. Python 3.6, the standard library and relative imports only."""
