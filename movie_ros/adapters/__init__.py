"""The corrector inside other people's stacks: LeRobot and openpi."""
