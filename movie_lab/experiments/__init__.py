"""The runs that fill `results/`."""
