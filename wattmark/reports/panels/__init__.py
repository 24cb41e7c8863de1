"""The panels of an entry's page: their parts, those of each task, and those of any run."""
