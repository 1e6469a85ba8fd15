"""The contract that every algorithm keeps, as a check for your own."""

from evojax_core.testing.contract import check_algorithm

__all__ = ["check_algorithm"]
