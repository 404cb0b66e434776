"""The kinds of input that a dataset gives to a model."""
