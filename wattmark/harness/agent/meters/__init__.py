"""Sources of power readings: one module a sensor, and the table of them."""
