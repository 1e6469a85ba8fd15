"""Algorithms for `Bits`."""
