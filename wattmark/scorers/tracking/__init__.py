"""Single-object tracking, as the GOT-10k toolkit scores it."""
