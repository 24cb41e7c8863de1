"""Value types and errors. No file is read or written here, and nothing else of the package is imported."""
