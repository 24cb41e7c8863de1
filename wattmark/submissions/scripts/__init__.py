"""Scripts that are copied into built submissions. They run on the target, under Python 3.6, without Wattmark."""
