"""The columns that a dataset can have beside its inputs, a class each."""
