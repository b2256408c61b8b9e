"""Errors, specs and stream logic that need neither torch nor ROS."""
