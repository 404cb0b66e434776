"""The tasks that a model can enter."""
