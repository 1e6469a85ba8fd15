"""Algorithms that hold an algorithm."""
