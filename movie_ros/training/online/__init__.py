"""The published recipes, which learn from pixels by trial and error."""
