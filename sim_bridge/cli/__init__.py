"""The arguments of the commands that need the simulator."""
