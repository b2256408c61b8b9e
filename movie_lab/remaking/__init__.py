"""Makes the shipped models and teachers again, from their recipes."""
