"""The Adroit hand and its tasks, on gymnasium-robotics' scenes."""
