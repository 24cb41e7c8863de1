"""Where a submission loses accuracy, from the outcomes behind its score."""
