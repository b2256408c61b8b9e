"""The DeepMind Control Suite's tasks, with its own physics, starts and rewards."""
