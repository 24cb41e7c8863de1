"""Joining detection datasets into one tree, or converting one."""
