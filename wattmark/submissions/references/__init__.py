"""The reference submissions: how each is built into a plain folder."""
