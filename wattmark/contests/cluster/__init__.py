"""Spreading a contest's runs over the boards of a Dask cluster. The truth stays on the host, which alone scores."""
