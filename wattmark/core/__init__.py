"""Value types, the error family and the reading of plain files. Imports nothing else from the package."""
