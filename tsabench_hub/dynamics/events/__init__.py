"""What can happen to a grid during a run."""
