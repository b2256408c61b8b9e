"""MPPI and its back ends."""
