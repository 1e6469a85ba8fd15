"""Algorithms for `Bits` and `Integers`."""
