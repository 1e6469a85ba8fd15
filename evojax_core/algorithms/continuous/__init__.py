"""Algorithms for `Real` and `Box`."""
