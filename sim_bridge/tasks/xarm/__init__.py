"""The simulated xArm7 and its tasks."""
