"""Timings, and the plain implementations that they and the tests compare with."""
