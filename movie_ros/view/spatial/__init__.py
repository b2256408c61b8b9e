"""The corrector in 3D: the camera's pose from depth or from the arm, and the training view re-projected by it."""
