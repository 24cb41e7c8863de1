"""Single-object tracking: the GOT-10k and OTB layouts, and their result files."""
