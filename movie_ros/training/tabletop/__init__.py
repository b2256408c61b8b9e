"""The recipe for an arm that works on coloured things on a table."""
