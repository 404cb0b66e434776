"""The random draws of a dataset: operating points, faults, other events and states."""
