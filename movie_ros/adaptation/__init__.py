"""Reward-free online learning of the eyes."""
