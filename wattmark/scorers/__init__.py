"""Truth and predictions to scores: pure numpy, no files."""
