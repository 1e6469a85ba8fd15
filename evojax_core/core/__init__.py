"""The base class, argument checks, random numbers and the protocols."""
