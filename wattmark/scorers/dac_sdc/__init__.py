"""The DAC System Design Contest's metrics, total scores and editions."""
