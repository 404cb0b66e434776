"""The catalogue: a folder a dataset."""
