"""Manifests, and the reference submissions."""
