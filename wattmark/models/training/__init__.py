"""Fitting a member of SkyNet's family. Only this package needs torch."""
