"""Contests: the file, the schedule of runs, uploads, the cluster, and Codabench."""
