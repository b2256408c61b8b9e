"""Messages, thin nodes and the process runner."""
