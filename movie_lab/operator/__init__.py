"""A scripted person who works the stand-in's gamepad."""
