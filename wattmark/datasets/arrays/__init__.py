"""Truth and predictions that are already in memory, checked and put into the columns that scorers take."""
