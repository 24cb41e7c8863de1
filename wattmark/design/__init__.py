"""Finding the best setting or network for a device."""
