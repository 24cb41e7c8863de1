"""Steering and collision prediction, as DroNet scores them."""
