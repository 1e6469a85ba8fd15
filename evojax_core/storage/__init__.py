"""Pytrees on disk, with the configuration that they came from."""
