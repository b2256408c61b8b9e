"""What stands between a policy's action and a robot."""
