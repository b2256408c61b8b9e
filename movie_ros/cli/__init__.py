"""The arguments of the product's commands, a file for each."""
