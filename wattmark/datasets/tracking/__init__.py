"""Single-object tracking: the layouts of GOT-10k, OTB, UAV123 and LaSOT, and their result files."""
