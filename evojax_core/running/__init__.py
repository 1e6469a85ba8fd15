"""Drivers: one run, or a study of many."""
