"""Power on the host: energy from a trace, logs of external meters, and signs of throttling."""
