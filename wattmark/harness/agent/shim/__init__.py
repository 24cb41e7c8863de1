"""The part that runs inside a submission's process, and speaks the line protocol for a Python class."""
