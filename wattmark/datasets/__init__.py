"""Files to truth and predictions, and back."""
