"""The controller: frame in, action out, swaps between."""
