"""Controllers that read simulator state, for training only."""
