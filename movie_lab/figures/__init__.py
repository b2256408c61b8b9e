"""The manual's tables and pictures, made from `results/`."""
