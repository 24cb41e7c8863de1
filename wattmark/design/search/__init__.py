"""SkyNet's design method: choose bundles, search their networks, add features. It needs the torch extra."""
