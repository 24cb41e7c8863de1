"""A tracker's accuracy and speed, as the GOT-10k toolkit and pysot score them."""
